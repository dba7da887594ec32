// Text that a host binary carries among its constants.
#pragma once

#include <optional>
#include <set>
#include <string>

#include <vector>
#include "base/version.h"
#include "binary/elf/elf.h"

namespace cuvet {

bool mentions(const Elf& elf, std::string_view text);

// The strings that start as a mangled name does.
std::set<std::string> mangled_constants(const Elf& elf);

// The toolkit that ptxas or NVRTC belongs to.
std::optional<Version> compiler_release(const Elf& elf);

// The names of libraries that stand as strings of their own, or that a lazy-binding stub reports
// errors for: "libcublas.so.12". One that the code completes ends in a star: "libnvrtc.so.*".
std::vector<std::string> library_names(const Elf& elf);

}  // namespace cuvet
