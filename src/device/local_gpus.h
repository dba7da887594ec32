#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/arch.h"

namespace cuvet {

struct LocalGpu {
  std::string name;
  Arch arch;
};

struct LocalGpus {
  std::string driver_version;
  std::vector<LocalGpu> gpus;
};

// Asks NVML, which makes no CUDA context. Nothing if there is no working driver or no GPU.
std::optional<LocalGpus> find_local_gpus();

}  // namespace cuvet
