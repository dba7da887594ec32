// What the bytes of a libcuda say of its kind.
#pragma once

#include <string>

#include "binary/elf/symbols.h"

namespace cuvet {

// A stub's cuInit is a few instructions that produce the number 34.
bool init_returns_34(const Elf& elf, const SymbolTable& symbols);

// Of a cuda-compat library, in lower case: `{"cuda version": "12.9", "driver": [535, 570]}`.
std::string compatibility_note(const Elf& elf);

}  // namespace cuvet
