#include "support/reported_rules.h"

#include <gtest/gtest.h>

#include <mutex>
#include <set>

#include "commands/registry/registry.h"

namespace cuvet::test {
namespace {

std::mutex reported_mutex;
std::set<std::string> reported_ids;

void count_id(std::string_view id) {
  const std::lock_guard lock(reported_mutex);
  reported_ids.emplace(id);
}

}  // namespace

void count_rules_in(std::string_view output) {
  constexpr size_t longest_id = 64;
  for (const std::string_view mark : {"error[", "warning[", "note[", R"("rule": ")"})
    for (size_t at = 0; (at = output.find(mark, at)) != std::string_view::npos;) {
      const std::string_view rest = output.substr(at += mark.size(), longest_id);
      count_id(rest.substr(0, rest.find_first_of("]\"")));
    }
}

void count_rule(const Rule& rule) { count_id(rule.id); }

void expect_every_rule_reported() {
  for (const RuleFamily& family : all_rules())
    for (const Rule* rule : family.rules)
      if (!reported_ids.contains(std::string(rule->id)))
        ADD_FAILURE() << "no test gets the rule " << rule->id << " reported";
}

}  // namespace cuvet::test
