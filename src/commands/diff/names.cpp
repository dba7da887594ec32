#include "commands/diff/names.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet {
namespace {

// Removes each word that starts with `start`, and the "::" after it.
void erase_scopes(std::string& name, std::string_view start) {
  std::string kept;
  size_t from = 0;
  for (size_t at = 0; (at = name.find(start, from)) != std::string::npos;) {
    kept.append(name, from, at - from);
    for (from = at; from < name.size(); ++from)
      if (!is_letter(name[from]) && !is_digit(name[from]) && name[from] != '_') break;
    if (name.compare(from, 2, "::") == 0) from += 2;
  }
  name = kept.append(name, from);
}

}  // namespace

std::string_view mangled_prefix(std::string_view symbol, std::string_view scope) {
  std::string_view rest = symbol;
  if (!consume(rest, "_Z")) return "";
  // A vtable, type information or guard variable of something; a static inside a function.
  for (const std::string_view special : {"TV", "TI", "TS", "TT", "TC", "GV", "Z", "Z"})
    consume(rest, special);
  if (consume(rest, "N"))
    for (const std::string_view qualifier : {"V", "K", "R", "O"}) consume(rest, qualifier);
  return consume(rest, scope) ? symbol.substr(0, symbol.size() - rest.size()) : "";
}

bool is_standard_symbol(std::string_view symbol) {
  constexpr std::string_view scopes[] = {"St", "Sa", "Sb", "Ss", "Si", "So", "Sd", "9__gnu_cxx"};
  return any_of(scopes, [&](std::string_view s) { return !mangled_prefix(symbol, s).empty(); });
}

bool is_template_instance(std::string_view symbol) {
  const std::string plain = demangle(symbol);
  const size_t end = std::min(plain.find('('), plain.find("operator"));
  return plain.find('<') < end;
}

std::string stable_device_name(const std::string& name) {
  // A static kernel of relocatable code: __nv_static_NN__HASH_FILE_HASH__Z4fillv.
  if (name.starts_with("__nv_static_") && contains(name, "__Z"))
    return stable_device_name(name.substr(name.find("__Z") + 1));
  constexpr std::string_view unstable[] = {"_INTERNAL_", "_GLOBAL__N_", "CUB_", "THRUST_", "_V_"};
  if (!name.starts_with("_Z") ||
      !any_of(unstable, [&](std::string_view part) { return contains(name, part); }))
    return name;
  std::string plain = demangle(name);
  if (plain == name) return name;
  erase_scopes(plain, "_INTERNAL_");
  for (const std::string_view start : {"CUB_", "THRUST_", "_V_"})
    for (const char digit : {'1', '2', '3', '4'}) erase_scopes(plain, std::string(start) + digit);
  return plain;
}

}  // namespace cuvet
