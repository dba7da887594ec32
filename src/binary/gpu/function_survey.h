// What a fatbin defines, found by unpacking as little as can be.
#pragma once

#include <vector>

#include "base/file.h"
#include "binary/gpu/image.h"

namespace cuvet {

// One function without a name stands for whatever cannot be unpacked.
std::vector<Function> functions_of(const File& file, const Fatbin& fatbin);

// Source code often compiles a kernel to a trap on architectures that lack its instructions. Such
// stubs are looked for only in a cubin that is far smaller than another of its fatbin.
bool may_hold_stubs(const Fatbin& fatbin, const Image& cubin);
std::vector<Function> stubs_in(const File& file, const Fatbin& fatbin, const Image& cubin);

}  // namespace cuvet
