#include "commands/diff/acceptance.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"

namespace cuvet {

bool Acceptance::covers(const Change& change, const Interface& changed) const {
  if (change.rule != rule) return false;
  const std::string names[] = {changed.name, std::string(file_name(changed.name)), changed.soname};
  if (!library.empty() && !any_of(names, [&](const auto& n) { return glob_match(library, n); }))
    return false;
  const std::string forms[] = {change.subject, demangle(change.subject),
                               short_name(change.subject)};
  return any_of(forms, [&](const auto& f) { return f == subject || glob_match(subject, f); });
}

std::vector<Acceptance> read_acceptances(const TomlRow& settings, Rulebook rules) {
  return map_to(settings.list<TomlRow>("accept"), [&](const TomlRow& row) {
    row.allow_only({"rule", "subject", "library", "reason"});
    const auto id = row.need<std::string>("rule");
    Acceptance acceptance{nullptr, row.need<std::string>("subject"), row.text("library"),
                          row.need<std::string>("reason")};
    if (trim(acceptance.reason).empty())
      row.fail("reason", "is empty; say why the change is right");
    try {
      acceptance.rule = &find_rule(rules, id);
    } catch (const Error& error) {
      row.fail("rule", fmt::format("is invalid: {}", error.what()));
    }
    return acceptance;
  });
}

}  // namespace cuvet
