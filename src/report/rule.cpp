#include "report/rule.h"

#include "base/error.h"
#include "base/text.h"
#include "report/rules/bench.h"
#include "report/rules/capture.h"
#include "report/rules/coverage.h"
#include "report/rules/deploy.h"
#include "report/rules/diff.h"
#include "report/rules/host.h"
#include "report/rules/input.h"
#include "report/rules/kernel.h"
#include "report/rules/loader.h"
#include "report/rules/model.h"
#include "report/rules/trace.h"
#include "report/rules/watch.h"

namespace cuvet {

std::string_view to_string(Severity severity) {
  constexpr std::string_view names[] = {"note", "warning", "error"};
  return names[static_cast<int>(severity)];
}

std::span<const RuleFamily> rule_families() {
  static constexpr RuleFamily families[] = {
      {"Inputs", rule::input_rules},
      {"GPU code and drivers", rule::coverage_rules},
      {"Libraries and environments", rule::loader_rules},
      {"Slimming and pinning", rule::deploy_rules},
      {"Kernels", rule::kernel_rules},
      {"Changes between releases", rule::diff_rules},
      {"ONNX models", rule::model_rules},
      {"Traced programs", rule::trace_rules},
      {"Driver hosts", rule::host_rules},
      {"Measured speed", rule::bench_rules},
      {"GPUs over time", rule::watch_rules},
      {"Captures", rule::capture_rules},
  };
  return families;
}

const Rule& find_rule(std::string_view id) {
  const std::string wanted = replace_all(lower_case(trim(id)), "_", "-");
  std::vector<std::string> ids;
  for (const RuleFamily& family : rule_families()) {
    for (const Rule* rule : family.rules) {
      if (rule->id == wanted) return *rule;
      ids.emplace_back(rule->id);
    }
  }
  if (const auto near = closest_spelling(wanted, ids))
    throw Error("unknown rule '{}'; did you mean '{}'?", id, ids[*near]);
  throw Error("unknown rule '{}'; `cuvet explain` lists the rules", id);
}

std::string rule_reference() {
  std::string page =
      "# Rules\n\n"
      "Generated from the rule table: `cuvet explain --reference > docs/rules.md`.\n"
      "The severity shown is the usual one; the text says where it differs.\n";
  for (const RuleFamily& family : rule_families()) {
    page += fmt::format("\n## {}\n", family.title);
    for (const Rule* rule : family.rules)
      page +=
          fmt::format("\n### {}\n\n**{}**: {}\n\n{}\n\nFix: {}\n", rule->id,
                      to_string(rule->severity), rule->summary, rule->explanation, rule->remedy);
  }
  return page;
}

}  // namespace cuvet
