#include <map>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "commands/diff/rules.h"
#include "commands/diff/types/differences.h"
#include "commands/diff/types/type_pair.h"

namespace cuvet {
namespace {

// ..._COUNT, NUM_..., kMax...
bool is_sentinel(const Type& type, const Enumerator& enumerator) {
  constexpr std::string_view words[] = {"max", "count", "num", "last", "end", "size", "total"};
  const std::string name = lower_case(enumerator.name);
  return &enumerator == &type.enumerators.back() &&
         any_of(words, [&](std::string_view word) { return contains(name, word); });
}

}  // namespace

Change compare_enumerators(const TypePair& pair) {
  Differences found;
  if (pair.before.size != pair.after.size)
    found.add(Severity::error, "size: {} to {} bytes", pair.before.size, pair.after.size);
  std::map<std::string_view, int64_t> olds;
  std::map<std::string_view, int64_t> news;
  for (const Enumerator& item : pair.before.enumerators) olds.emplace(item.name, item.value);
  for (const Enumerator& item : pair.after.enumerators) news.emplace(item.name, item.value);
  std::map<int64_t, std::string_view> same_values;  // New names, and old ones that stayed put.
  for (const auto& [name, value] : news)
    if (const int64_t* old = lookup(olds, name); old == nullptr || *old == value)
      same_values.emplace(value, name);

  std::set<std::string_view> renamed;
  for (const Enumerator& old : pair.before.enumerators) {
    if (const int64_t* now = lookup(news, std::string_view(old.name))) {
      const bool grew = is_sentinel(pair.before, old) && *now > old.value;
      if (*now != old.value)
        found.add(grew ? Severity::warning : Severity::error, "{}: {} to {}", old.name, old.value,
                  *now);
    } else if (const std::string_view* heir = lookup(same_values, old.value)) {
      renamed.insert(*heir);
      found.add(Severity::note, "{}: {} is now called {}", old.name, old.value, *heir);
    } else {
      found.add(Severity::error, "{}: removed; it was {}", old.name, old.value);
    }
  }
  for (const Enumerator& now : pair.after.enumerators)
    if (!olds.contains(now.name) && !renamed.contains(now.name))
      found.add(Severity::note, "{}: added as {}", now.name, now.value);
  return found.as_change(rule::enum_changed);
}

}  // namespace cuvet
