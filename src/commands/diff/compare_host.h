#pragma once

#include <span>

#include "commands/diff/change.h"

namespace cuvet {

// Compares what the loader sees: sonames, needed libraries, symbols and their versions. `release`
// is all of the new side, since a symbol may have moved. Returns the exports that both have.
std::vector<SymbolPair> compare_host(const Interface& before, const Interface& after,
                                     std::span<const Interface* const> release, Changes& changes);

}  // namespace cuvet
