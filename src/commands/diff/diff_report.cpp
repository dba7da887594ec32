#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/diff/diff.h"
#include "package/packages.h"
#include "text/json.h"

namespace cuvet {
namespace {

Cell diff_verdict(const LibraryDiff& library) {
  if (library.skipped) return {"not-compared", Tone::faint};
  const auto any_is = [&](Severity severity) {
    return any_of(library.changes, [&](const Change& c) { return c.severity == severity; });
  };
  if (any_is(Severity::error)) return {"breaks", Tone::bad};
  if (any_is(Severity::warning)) return {"risky", Tone::caution};
  if (library.before == nullptr) return {"added", Tone::good};
  return {library.identical ? "identical" : "compatible", Tone::good};
}

std::string count_change(const LibraryDiff& library,
                         const std::function<size_t(const Interface&)>& count) {
  if (library.identical || library.skipped || !library.before || !library.after) return "";
  const size_t before = count(*library.before);
  const size_t after = count(*library.after);
  if (before == after) return before == 0 ? "" : with_commas(before);
  return with_commas(before) + " to " + with_commas(after);
}

// A wheel's members go by their own paths, not by those that cuvet installs them under.
std::string shown_name(const Interface& library) {
  std::string_view name = library.name;
  if (consume(name, wheel_site.substr(1))) consume(name, "/");
  return std::string(name);
}

void add_library_table(Report& report, const DiffResult& result) {
  constexpr size_t most_quiet_rows = 10;
  Table table{.columns = {{"file"}, {"verdict"}, {"symbols"}, {"kernels"}, {"types compared"}}};
  std::map<std::string, size_t> left_out;
  for (const LibraryDiff& library : result.libraries) {
    const Cell verdict = diff_verdict(library);
    const bool quiet = verdict.tone == Tone::good || verdict.tone == Tone::faint;
    if (quiet && result.libraries.size() > most_quiet_rows && !result.options.list_all) {
      ++left_out[verdict.text];
      continue;
    }
    const TypeTally& tally = library.tally;
    std::string types;
    if (tally.symbols + tally.types > 0)
      types = fmt::format("{} and {}, from {}", counted(tally.symbols, "signature"),
                          counted(tally.types, "type"), library.before->types_from);
    table.rows.push_back(
        {shown_name(library.newest()), verdict,
         count_change(library, [](const Interface& l) { return l.exports.size(); }),
         count_change(library, [](const Interface& l) { return l.gpu.kernels.size(); }), types});
  }
  if (!table.rows.empty()) report.blocks.emplace_back(std::move(table));
  const auto counts =
      map_to(left_out, [](const auto& e) { return with_commas(e.second) + " " + e.first; });
  if (!counts.empty())
    report.blocks.emplace_back(
        Paragraph{.text = fmt::format("Files not listed: {}.", listed(counts))});
}

using CodeSizes = std::vector<std::pair<std::string, std::pair<uint64_t, uint64_t>>>;

// Of the libraries that were compared: cubins, then PTX, each by architecture.
CodeSizes total_code_sizes(const DiffResult& result) {
  std::map<std::string, std::pair<uint64_t, uint64_t>> sizes;
  for (const LibraryDiff& library : result.libraries) {
    if (library.identical || library.skipped || !library.before || !library.after) continue;
    for (const auto& [target, size] : library.before->gpu.sizes) sizes[target].first += size;
    for (const auto& [target, size] : library.after->gpu.sizes) sizes[target].second += size;
  }
  CodeSizes rows(sizes.begin(), sizes.end());
  sort_by(rows, [](const auto& row) {
    return std::pair(!row.first.starts_with("sm_"), Arch::parse(row.first));
  });
  return rows;
}

void add_size_table(Report& report, const CodeSizes& sizes) {
  if (all_of(sizes, [](const auto& row) { return row.second.first == row.second.second; })) return;
  Table table{"GPU code, as stored", {{"target"}, {"old", true}, {"new", true}, {"change", true}}};
  std::pair<uint64_t, uint64_t> total;
  const auto add_row = [&](const std::string& name, uint64_t old, uint64_t now) {
    const double ratio = static_cast<double>(now) / static_cast<double>(std::max<uint64_t>(old, 1));
    table.rows.push_back({name, old == 0 ? "" : size_text(old), now == 0 ? "" : size_text(now),
                          old == 0   ? "new"
                          : now == 0 ? "gone"
                                     : fmt::format("{:+.0f}%", 100 * (ratio - 1))});
  };
  for (const auto& [target, size] : sizes) {
    add_row(target, size.first, size.second);
    total = {total.first + size.first, total.second + size.second};
  }
  if (sizes.size() > 1) add_row("all", total.first, total.second);
  report.blocks.emplace_back(std::move(table));
}

Json change_json(const Change& change, const LibraryDiff& library) {
  return {{"rule", change.rule->id},
          {"severity", to_string(change.severity)},
          {"path", library.newest().path},
          {"subject", change.subject},
          {"demangled", demangle(change.subject)},
          {"summary", change.summary},
          {"details", change.details},
          {"reached_by", change.reached_by}};
}

}  // namespace

void add_accepted_table(Report& report, const DiffResult& result) {
  Table table{"Accepted changes", {{"rule"}, {"subject"}, {"changes", true}, {"reason"}}};
  for (const Acceptance& entry : result.options.acceptances)
    if (const auto count = std::ranges::count(result.accepted, &entry, &AcceptedChange::acceptance))
      table.rows.push_back(
          {std::string(entry.rule->id), entry.subject, with_commas(count), entry.reason});
  if (!table.rows.empty()) report.blocks.emplace_back(std::move(table));
}

void add_diff_json(Json& json, const DiffResult& result) {
  const auto path_of = [](const Interface* side) {
    return side != nullptr ? Json(side->path) : Json();
  };
  for (const char* key : {"libraries", "changes", "accepted", "sizes"}) json[key] = Json::array();
  for (const LibraryDiff& library : result.libraries) {
    json["libraries"].push_back({{"old", path_of(library.before)},
                                 {"new", path_of(library.after)},
                                 {"verdict", diff_verdict(library).text},
                                 {"signatures_compared", library.tally.symbols},
                                 {"types_compared", library.tally.types},
                                 {"opaque_types", library.tally.opaque}});
    for (const Change& change : library.changes)
      json["changes"].push_back(change_json(change, library));
  }
  for (const AcceptedChange& entry : result.accepted) {
    json["accepted"].push_back(change_json(entry.change, *entry.library))["reason"] =
        entry.acceptance->reason;
  }
  for (const auto& [target, size] : total_code_sizes(result))
    json["sizes"].push_back({{"target", target}, {"old", size.first}, {"new", size.second}});
}

Report diff_report(const std::shared_ptr<const DiffResult>& result) {
  Report report{.command = "diff", .findings = result->findings};
  append(report.findings, change_findings(result->libraries, result->options.list_all));
  add_library_table(report, *result);
  add_size_table(report, total_code_sizes(*result));
  add_accepted_table(report, *result);
  report.add_json = [result](Json& json) { add_diff_json(json, *result); };
  return report;
}

}  // namespace cuvet
