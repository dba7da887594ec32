// How one record or enumeration differs from its counterpart.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "commands/diff/change.h"

namespace cuvet {

// How well a new type stands in for an old one, in the same place.
enum class Match : uint8_t { same, risky, broken };

inline Severity severity_of(Match fit) {
  return fit == Match::broken ? Severity::error : Severity::warning;
}

// "vector" for "vector<int>". Compilers spell a template's arguments differently.
inline std::string_view template_family(std::string_view name) {
  return name.substr(0, name.find('<'));
}

struct TypePair {
  const TypeGraph& old_types;
  const TypeGraph& new_types;
  const Type& before;
  const Type& after;

  // Judges the types of a member or virtual function, which `step` names.
  std::function<Match(TypeId before, TypeId after, std::string_view step)> fit;
};

// Each gives a change that has only its rule, severity and details; no details if nothing differs.
Change compare_layout(const TypePair& pair);
Change compare_virtuals(const TypePair& pair);
Change compare_enumerators(const TypePair& pair);

}  // namespace cuvet
