// What points at the GPU code of a linked file.
//
// nvcc's code reaches a fatbin only through its 24-byte wrapper in .nvFatBinSegment. So fatbins can
// move, as long as the wrappers follow and nothing else knows where they were.
#pragma once

#include <set>
#include <vector>

#include "binary/elf/elf.h"

namespace cuvet {

inline bool is_fatbin_section(const Section& section) {
  return section.name == ".nv_fatbin" || section.name == "__nv_relfatbin";
}

// A place in the file that holds a fatbin's address.
struct Pointer {
  uint64_t offset;
  uint64_t target;
};

// Wrappers and their relocations, for the fatbins that start at `starts` within [begin, end). If
// any other relocation or exported symbol points in there, the layout is refused with an Error.
std::vector<Pointer> find_pointers(const Elf& elf, uint64_t begin, uint64_t end,
                                   const std::set<uint64_t>& starts);

// Whether instructions may use one of these addresses directly. Where that cannot be searched for,
// those without a wrapper are suspect.
bool code_may_use(const Elf& elf, const std::set<uint64_t>& addresses,
                  const std::vector<Pointer>& pointers);

}  // namespace cuvet
