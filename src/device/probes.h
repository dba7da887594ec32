// Tries each link of the chain from a program to a GPU, in children that may hang.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "device/child.h"

namespace cuvet {

// One call, or a few that belong together.
struct ProbeStep {
  std::string call;
  std::string gpu;            // A PCI address, if the step is about one GPU.
  std::optional<int> status;  // None if it never returned.
  bool hung = false;          // Without a status and not hung, it crashed.
  std::map<std::string, std::string, std::less<>> readings;

  bool passed() const { return status == 0; }
  std::string reading(std::string_view name) const;
  std::optional<int64_t> number(std::string_view name) const;
};

using ProbeSteps = std::vector<ProbeStep>;

// "open" for each path, with errno as its status.
ProbeSteps probe_device_nodes(const std::vector<std::string>& paths,
                              std::chrono::milliseconds patience);

// "dlopen", "nvmlInit", and then "nvmlDevice" for each GPU, with its identity and health.
ProbeSteps probe_nvml(std::chrono::milliseconds patience);

// "dlopen", "cuInit", and then "kernel" for each GPU: one thread writes a word, which is read back.
// A wrong word is status -1.
ProbeSteps probe_cuda(std::chrono::milliseconds patience);

}  // namespace cuvet
