#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "device/nvml.h"
#include "telemetry/sample.h"

namespace cuvet::watch {

struct SamplerOptions {
  std::vector<std::string> devices;  // Indexes or UUIDs. None means all.
  bool as_cuda_would = false;        // With no devices, follow CUDA_VISIBLE_DEVICES.
  bool pcie_traffic = true;          // It takes the driver 40 ms for each GPU.

  // The energy counter takes 3 ms of CPU time, which is most of a sample's cost. Without this, only
  // the first and last samples have it, and one in every five seconds.
  bool energy_always = false;
};

// Reads GPUs through NVML. Readings that are dear or seldom change are repeated between refreshes.
class Sampler {
 public:
  // With no driver or no GPU, it throws an Error of one line.
  explicit Sampler(const SamplerOptions& options);

  const std::string& driver_version() const { return driver_version_; }

  enum class Refresh { when_due, everything };
  const Samples& take(Refresh refresh);

 private:
  double now() const;

  SamplerOptions options_;
  std::string driver_version_;
  std::vector<std::optional<NvmlGpu>> gpus_;  // Nothing for one that was lost before we came.
  Samples samples_;
  std::unique_ptr<XidListener> xids_;

  // Time is counted from a clock that never steps.
  std::chrono::duration<double> epoch_;
  double surroundings_read_ = 0;
  double energy_read_ = 0;
  double health_read_ = 0;
};

}  // namespace cuvet::watch
