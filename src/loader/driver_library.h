// What a file called libcuda.so.1 really is.
#pragma once

#include <optional>
#include <vector>

#include "package/inventory.h"

namespace cuvet {

constexpr int first_branch_number = 100;  // A version below it is one of CUDA.

struct DriverLibrary {
  enum class Kind : uint8_t {
    driver,  // It belongs to some machine's driver, and the target will have its own.
    stub,    // For linking only: every call returns error 34.
    compat,  // From a cuda-compat package: a newer libcuda for an older kernel module.
  };

  const Binary* binary;
  Kind kind = Kind::driver;
  std::optional<Version> version;      // Of its driver; for Jetson's, which has none, of its CUDA.
  std::vector<int> accepted_branches;  // Of the kernel module. Empty if it does not say.

  bool is_for_jetson() const { return version && version->major < first_branch_number; }
};

DriverLibrary identify_libcuda(const Binary& binary);

}  // namespace cuvet
