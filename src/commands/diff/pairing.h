#pragma once

#include <vector>

#include "commands/diff/release.h"

namespace cuvet {

// One side is null for a library that was removed or added.
struct LibraryPair {
  Library* before;
  Library* after;
};

// Pairs by path, then by soname and by name without versions, first within a folder and then
// anywhere. Two lone files are a pair whatever they are called.
std::vector<LibraryPair> pair_libraries(Release& before, Release& after);

// Whether both are files, with the same bytes.
bool are_identical(const LibraryPair& pair);
bool are_identical(const Binary& one, const Binary& other);

}  // namespace cuvet
