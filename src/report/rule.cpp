#include "report/rule.h"

#include "base/error.h"
#include "base/text.h"

namespace cuvet {

std::string_view to_string(Severity severity) {
  constexpr std::string_view names[] = {"note", "warning", "error"};
  return names[static_cast<int>(severity)];
}

const Rule& find_rule(Rulebook rules, std::string_view id) {
  const std::string wanted = replace_all(lower_case(trim(id)), "_", "-");
  std::vector<std::string> ids;
  for (const RuleFamily& family : rules) {
    for (const Rule* rule : family.rules) {
      if (rule->id == wanted) return *rule;
      ids.emplace_back(rule->id);
    }
  }
  if (const auto near = closest_spelling(wanted, ids))
    throw Error("unknown rule '{}'; did you mean '{}'?", id, ids[*near]);
  throw Error("unknown rule '{}'; `cuvet explain` lists the rules", id);
}

std::string rule_reference(Rulebook rules) {
  std::string page =
      "# Rules\n\n"
      "Generated from the rule table: `cuvet explain --reference > docs/rules.md`.\n"
      "The severity shown is the usual one; the text says where it differs.\n"
      "Each example is an extract of a finding.\n";
  for (const RuleFamily& family : rules) {
    page += fmt::format("\n## {}\n", family.title);
    for (const Rule* rule : family.rules)
      page += fmt::format("\n### {}\n\n**{}**: {}\n\n```\n{}\n```\n\n{}\n\nFix: {}\n", rule->id,
                          to_string(rule->severity), rule->summary, rule->example,
                          rule->explanation, rule->remedy);
  }
  return page;
}

}  // namespace cuvet
