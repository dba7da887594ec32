#include <map>
#include <set>

#include "base/lists.h"
#include "commands/diff/rules.h"
#include "commands/diff/types/differences.h"
#include "commands/diff/types/type_pair.h"

namespace cuvet {
namespace {

// A class's whole table: its own functions over those of its first bases.
struct Vtable {
  Vtable(const TypeGraph& types, const Type& type) {
    const Type* level = &type;
    for (int depth = 0; level != nullptr && depth < deepest_type; ++depth) {
      whole = whole && !level->incomplete && (!level->standard || level->size == 1);
      for (const VirtualFunction& function : level->virtuals)
        if (by_slot.emplace(function.slot, &function).second)
          by_name.emplace(function.name, &function);
      const RecordMember* first = first_where(level->members, [&](const RecordMember& m) {
        return m.role == RecordMember::Role::base && m.bit_offset == 0 && types[m.type].size != 1;
      });
      level = first != nullptr ? &types[first->type] : nullptr;
    }
  }

  std::map<uint64_t, const VirtualFunction*> by_slot;
  std::map<std::string_view, const VirtualFunction*> by_name;
  bool whole = true;  // If not, a function that comes or goes may only be an override.
};

}  // namespace

Change compare_virtuals(const TypePair& pair) {
  Differences found;
  if (pair.before.virtuals.empty() && pair.after.virtuals.empty())
    return found.as_change(rule::vtable_changed);
  const Vtable before(pair.old_types, pair.before);
  const Vtable after(pair.new_types, pair.after);
  const Severity gravity = before.whole && after.whole ? Severity::error : Severity::warning;
  const auto arguments = [](std::string_view name) {
    return name.substr(std::min(name.find('('), name.size()));
  };

  std::set<const VirtualFunction*> own;
  for (const VirtualFunction& function : pair.after.virtuals) own.insert(&function);
  std::set<const VirtualFunction*> renamed;
  for (const VirtualFunction& old : pair.before.virtuals) {
    const auto* now = lookup(after.by_name, std::string_view(old.name));
    if (now == nullptr) {
      now = lookup(after.by_slot, old.slot);
      if (now == nullptr || before.by_name.contains((*now)->name) ||
          arguments(old.name) != arguments((*now)->name)) {
        found.add(gravity, "{}: removed from slot {}", old.name, old.slot);
        continue;
      }
      renamed.insert(*now);
      found.add(Severity::note, "{}: renamed to {}", old.name, (*now)->name);
    }
    if ((*now)->slot != old.slot)
      found.add(Severity::error, "{}: slot {} to {}", old.name, old.slot, (*now)->slot);
    // An inherited one differs in its `this`, and is compared in its own class.
    if (const Match fit =
            own.contains(*now) ? pair.fit(old.type, (*now)->type, old.name) : Match::same;
        fit != Match::same)
      found.add(severity_of(fit), "{}: {} to {}", old.name, spell(pair.old_types, old.type),
                spell(pair.new_types, (*now)->type));
  }
  for (const VirtualFunction& now : pair.after.virtuals)
    if (!before.by_name.contains(now.name) && !renamed.contains(&now))
      found.add(gravity, "{}: added in slot {}", now.name, now.slot);
  return found.as_change(rule::vtable_changed);
}

}  // namespace cuvet
