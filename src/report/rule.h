// What a rule is. Each is a constant in the rules.h beside the code that reports it, and
// commands/registry/ lists them all. Ids never change.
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
  std::string_view example;  // The message of a typical finding.
};

struct RuleFamily {
  std::string_view title;
  std::span<const Rule* const> rules;
};

using Rulebook = std::span<const RuleFamily>;

// An unknown id is an Error that suggests a known one.
const Rule& find_rule(Rulebook rules, std::string_view id);

// The text of docs/rules.md.
std::string rule_reference(Rulebook rules);

}  // namespace cuvet
