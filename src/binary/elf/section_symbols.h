// Symbols as a symbol table section lists them: what an object offers the linker.
#pragma once

#include <string>
#include <vector>

#include "binary/elf/elf.h"

namespace cuvet {

struct SectionSymbol {
  std::string name;
  uint64_t size;
  uint8_t type;     // STT_FUNC, STT_OBJECT...
  uint8_t binding;  // STB_GLOBAL, STB_WEAK or STB_GNU_UNIQUE.
  bool defined;
};

// The symbols of the SHT_SYMTAB section, other than local ones.
std::vector<SectionSymbol> read_section_symbols(const Elf& elf);

}  // namespace cuvet
