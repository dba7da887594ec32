// The function and source line at an address of a program or library.
#pragma once

#include <map>
#include <set>
#include <string>

#include "binary/elf/elf.h"

namespace cuvet {

// Each is empty where the file does not say.
struct CodeName {
  std::string function;  // Mangled.
  std::string source;
  uint32_t line = 0;
};

// Lines are read from the file's own debug info, if there is no more than `most_debug_info`.
std::map<uint64_t, CodeName> name_code(const Elf& elf, const std::set<uint64_t>& addresses,
                                       uint64_t most_debug_info);

}  // namespace cuvet
