// Text that a host binary carries among its constants.
#pragma once

#include <optional>
#include <string>

#include "base/version.h"
#include "binary/elf/elf.h"

namespace cuvet {

bool mentions(const Elf& elf, std::string_view text);

// The toolkit that ptxas or NVRTC belongs to.
std::optional<Version> compiler_release(const Elf& elf);

}  // namespace cuvet
