// The rule table. It drives `--ignore`, `cuvet explain`, SARIF and docs/rules.md.
//
// A rule is a constant in one of the families under report/rules/. Ids never change.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

enum class Severity { note, warning, error };

std::string_view to_string(Severity severity);

struct Rule {
  std::string_view id;
  Severity severity;  // The usual one; a finding may differ.
  std::string_view summary;
  std::string_view explanation;
  std::string_view remedy;
};

struct RuleFamily {
  std::string_view title;
  std::span<const Rule* const> rules;
};

std::span<const RuleFamily> rule_families();

// An unknown id is an Error that suggests a known one.
const Rule& find_rule(std::string_view id);

// The text of docs/rules.md.
std::string rule_reference();

}  // namespace cuvet
