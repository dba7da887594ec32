// Which rules the tests have seen reported. A run of the whole suite fails if one never is.
#pragma once

#include <string_view>

#include "report/rule.h"

namespace cuvet::test {

// Counts each "error[id]" and JSON "rule" key. The sandbox passes all that a test reads here.
void count_rules_in(std::string_view output);

// For tests that get their findings without running cuvet.
void count_rule(const Rule& rule);

// Adds a failure for each rule that was not counted.
void expect_every_rule_reported();

}  // namespace cuvet::test
