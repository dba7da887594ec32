#pragma once

#include <optional>

#include "base/file.h"
#include "base/version.h"

namespace cuvet {

// The version of the CUDA runtime whose x86-64 code lies in `text`. The runtime has no version
// string, but it stores its version with `movl $12090, (%rdi)` in exactly two places, and one at
// least then returns 0 at once (seen in 11.7 to 13.5). Libraries store their own versions the same
// way, once, so two hits must agree. Without the return, other instructions can spell a store.
std::optional<Version> static_runtime_version(const File& text);

}  // namespace cuvet
