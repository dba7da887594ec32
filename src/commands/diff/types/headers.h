// Types from headers, for libraries that ship no debug information.
//
// The system's compiler builds an object from the headers and from one line for each exported
// name that they mention, `__typeof__(name) *probe;`. The object's DWARF then has every signature.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "binary/dwarf/types.h"

namespace cuvet {

struct HeaderTypes {
  TypeGraph types;
  std::map<std::string, TypeId, std::less<>> of_symbol;
  std::vector<TypeId> declared;       // By the named headers themselves, sorted by name.
  std::set<std::string> defined;      // The names of all that have a body, in any header reached.
  std::vector<std::string> left_out;  // Headers of a named folder that do not compile.
};

// `paths` are headers, or folders of them. `flags` go to the compiler, which is $CC or cc, and
// $CXX or c++ if the headers are not C. Headers that do not compile are an Error.
HeaderTypes compile_headers(const std::vector<std::string>& paths,
                            const std::vector<std::string>& flags,
                            const std::unordered_set<std::string_view>& symbols);

bool is_header_name(std::string_view path);

}  // namespace cuvet
