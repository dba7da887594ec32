#include "device/local_gpus.h"

#include "device/nvml.h"

namespace cuvet {

std::optional<LocalGpus> find_local_gpus() {
  try {
    const Nvml nvml;
    LocalGpus local{.driver_version = nvml.driver_version()};
    for (const NvmlGpu& gpu : nvml.gpus()) {
      const auto name = gpu.name();
      const auto arch = gpu.arch();
      if (name && arch) local.gpus.push_back({*name, *arch});
    }
    if (local.gpus.empty()) return std::nullopt;
    return local;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cuvet
