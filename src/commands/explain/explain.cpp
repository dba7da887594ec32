#include "commands/explain/explain.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "commands/registry/registry.h"
#include "platform/host_tables.h"
#include "text/json.h"

namespace cuvet {
namespace {

void add_rules_json(Report& report, const std::vector<const Rule*>& rules) {
  report.add_json = [rules](Json& json) {
    json["rules"] = map_to(rules, [](const Rule* rule) {
      return Json{{"id", rule->id},           {"severity", to_string(rule->severity)},
                  {"summary", rule->summary}, {"explanation", rule->explanation},
                  {"fix", rule->remedy},      {"example", rule->example}};
    });
  };
}

Report list_rules() {
  Report report{.command = "explain"};
  std::vector<const Rule*> all;
  for (const RuleFamily& family : all_rules()) {
    Table table{std::string(family.title), {{}, {}, {}}};
    for (const Rule* rule : family.rules)
      table.rows.push_back({{std::string(rule->id), Tone::strong},
                            std::string(to_string(rule->severity)),
                            std::string(rule->summary)});
    report.blocks.emplace_back(std::move(table));
    append(all, family.rules);
  }
  add_rules_json(report, all);
  return report;
}

Report explain_rule(const Rule& rule) {
  Report report{"explain",
                {Paragraph{fmt::format("{}[{}]", to_string(rule.severity), rule.id),
                           std::string(rule.summary)},
                 Paragraph{"Example", "",
                           map_to(split(rule.example, "\n"),
                                  [](std::string_view line) { return std::string(line); })},
                 Paragraph{"Why", std::string(rule.explanation)},
                 Paragraph{"Fix", std::string(rule.remedy)}}};
  add_rules_json(report, {&rule});
  return report;
}

Report explain_error(int code, const Catalog& catalog) {
  const CudaError* error = catalog.error(code);
  if (error == nullptr)
    throw Error("CUDA error {} is not one that cuvet can explain{}", code,
                host::find_xid(catalog, code) ? fmt::format("; did you mean xid-{}?", code) : "");
  return {.command = "explain",
          .blocks = {Paragraph{fmt::format("CUDA {} ({})", catalog.quote_error(code), error->name),
                               error->meaning}},
          .add_json = [error = *error](Json& json) {
            json["error"] = {{"code", error.code},
                             {"name", error.name},
                             {"text", error.text},
                             {"meaning", error.meaning}};
          }};
}

Report explain_xid(int code, const Catalog& catalog) {
  const auto xid = host::find_xid(catalog, code);
  if (!xid) throw Error("Xid {} is not one that cuvet can explain", code);
  const Rule& rule = find_rule(all_rules(), xid->cause.empty() ? "other-xid" : xid->cause);
  return {.command = "explain",
          .blocks = {Paragraph{fmt::format("Xid {}: {}", code, xid->meaning),
                               xid->cause.empty() ? ""
                                                  : fmt::format("`doctor` reports it as {}. {}",
                                                                rule.id, rule.explanation)},
                     Paragraph{"First step", xid->action}},
          .add_json = [xid, &rule](Json& json) {
            json["xid"] = {{"code", xid->code},
                           {"meaning", xid->meaning},
                           {"rule", rule.id},
                           {"fix", xid->action}};
          }};
}

// "cudaErrorStubLibrary" and "CUDA_ERROR_STUB_LIBRARY" are one name.
std::optional<int> error_named(const std::string& name, const Catalog& catalog) {
  constexpr int highest_code = 999;
  for (int code = 1; code <= highest_code; ++code)
    if (const CudaError* error = catalog.error(code);
        error != nullptr && lower_case(error->name) == replace_all(name, "_", ""))
      return code;
  return std::nullopt;
}

}  // namespace

Report explain_report(const std::string& topic, const Catalog& catalog) {
  if (topic.empty()) return list_rules();
  if (const auto code = parse_number<int>(topic)) return explain_error(*code, catalog);
  const std::string name = lower_case(trim(topic));
  if (const auto code = error_named(name, catalog)) return explain_error(*code, catalog);
  if (std::string_view rest = name; consume(rest, "xid")) {
    const auto words = split(rest, "-_: ");
    const auto code = words.size() == 1 ? parse_number<int>(words[0]) : std::nullopt;
    if (!code) throw Error("'{}' is not an Xid; write one as xid-79", topic);
    return explain_xid(*code, catalog);
  }
  return explain_rule(find_rule(all_rules(), topic));
}

}  // namespace cuvet
