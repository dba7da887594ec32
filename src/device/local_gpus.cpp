#include "device/local_gpus.h"

#include "base/error.h"
#include "device/shared_library.h"

namespace cuvet {
namespace {

constexpr unsigned nvml_text_size = 96;

LocalGpus ask_nvml(const SharedLibrary& nvml) {
  char text[nvml_text_size + 1] = {};
  unsigned count = 0;
  if (nvml.call("nvmlSystemGetDriverVersion", &text[0], nvml_text_size) != 0 ||
      nvml.call("nvmlDeviceGetCount_v2", &count) != 0)
    return {};
  LocalGpus local{.driver_version = text};
  for (unsigned index = 0; index < count; ++index) {
    void* device = nullptr;
    int major = 0;
    int minor = 0;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) == 0 &&
        nvml.call("nvmlDeviceGetName", device, &text[0], nvml_text_size) == 0 &&
        nvml.call("nvmlDeviceGetCudaComputeCapability", device, &major, &minor) == 0)
      local.gpus.push_back({text, {major * 10 + minor}});
  }
  return local;
}

}  // namespace

std::optional<LocalGpus> find_local_gpus() {
  try {
    const SharedLibrary nvml("libnvidia-ml.so.1");
    if (nvml.call("nvmlInit_v2") != 0) return std::nullopt;
    LocalGpus local = ask_nvml(nvml);
    nvml.call("nvmlShutdown");
    if (local.gpus.empty()) return std::nullopt;
    return local;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cuvet
