#pragma once

#include "commands/diff/environment/holdings.h"

namespace cuvet {

struct PackageChange {
  std::string name;
  std::string old_name;  // The same, unless it replaces its twin for another CUDA.
  std::optional<std::string> old_version;
  std::optional<std::string> new_version;
  bool has_gpu_code = false;
  bool required = false;  // By another package, on either side.

  bool changed() const { return name != old_name || old_version != new_version; }
};

// Every package of either side. Those that no other requires come first.
std::vector<PackageChange> compare_packages(const Holdings& before, const Holdings& after);

}  // namespace cuvet
