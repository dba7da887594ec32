#include "base/lists.h"
#include "report/printers.h"
#include "text/json.h"

namespace cuvet {

std::string print_json(const Report& report) {
  constexpr int schema = 1;
  const auto finding_json = [](const Finding& finding) {
    Json json{{"rule", finding.rule->id},
              {"severity", to_string(finding.severity)},
              {"paths", finding.paths},
              {"targets", finding.targets},
              {"message", finding.full_message()},
              {"fix", finding.full_fix()}};
    if (const auto& at = finding.location)
      json["location"] = {{"file", at->file}, {"line", at->line}, {"column", at->column}};
    return json;
  };
  Json json{{"schema", schema},
            {"command", report.command},
            {"findings", map_to(report.findings, finding_json)}};
  if (report.add_json) report.add_json(json);
  return json_text(json);
}

}  // namespace cuvet
