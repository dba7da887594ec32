// SARIF 2.1.0, which code-scanning services read.

#include <filesystem>

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "report/printers.h"
#include "text/json.h"

namespace cuvet {
namespace {

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    if (is_letter(c) || is_digit(c) || contains("/-._~!+", {&c, 1}))
      uri += c;
    else
      uri += fmt::format("%{:02X}", static_cast<uint8_t>(c));
  }
  return uri;
}

Json sarif_text(std::string_view text) { return {{"text", text}}; }

Json sarif_rule(const Rule* rule) {
  return {{"id", rule->id},
          {"shortDescription", sarif_text(rule->summary)},
          {"fullDescription", sarif_text(rule->explanation)},
          {"help", sarif_text(rule->remedy)},
          {"defaultConfiguration", {{"level", to_string(rule->severity)}}}};
}

Json sarif_location(const std::string& path) {
  Json location;
  location["physicalLocation"]["artifactLocation"]["uri"] = uri_of(path);
  return location;
}

// Services find a file by its path in the repository, and compilers record absolute ones.
Json sarif_source(const SourceLocation& source) {
  std::error_code error;
  const std::string here = std::filesystem::current_path(error);
  std::string path = source.file.starts_with('/') ? rooted_path(source.file) : source.file;
  if (here.size() > 1 && path.size() > here.size() && is_within(path, here))
    path.erase(0, here.size() + 1);
  Json location = sarif_location(path);
  Json& region = location["physicalLocation"]["region"];
  region["startLine"] = source.line;
  if (source.column > 0) region["startColumn"] = source.column;
  return location;
}

Json sarif_result(const Finding& finding) {
  const std::string fix = finding.fix.empty() ? "" : "\nFix: " + finding.full_fix();
  // In a message, brackets would start a link.
  const std::string text =
      replace_all(replace_all(finding.full_message() + fix, "[", "\\["), "]", "\\]");
  return {{"ruleId", finding.rule->id},
          {"level", to_string(finding.severity)},
          {"message", sarif_text(text)},
          {"locations", finding.location ? std::vector{sarif_source(*finding.location)}
                                         : map_to(finding.paths, sarif_location)},
          {"properties", {{"targets", finding.targets}}}};
}

}  // namespace

std::string print_sarif(const Report& report) {
  std::vector<const Rule*> rules;
  for (const Finding& finding : report.findings) add_once(rules, finding.rule);
  Json run;
  run["tool"]["driver"] = {
      {"name", "cuvet"}, {"version", CUVET_VERSION}, {"rules", map_to(rules, sarif_rule)}};
  run["results"] = map_to(report.findings, sarif_result);
  return json_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}});
}

}  // namespace cuvet
