// Reads a GPU's state from NVML while it works. Without NVML, nothing is known.
#pragma once

#include <optional>
#include <vector>

#include "device/cuda_driver.h"
#include "device/nvml.h"
#include "measure/bench_run.h"

namespace cuvet {

class Monitor {
 public:
  explicit Monitor(const CudaDriver& driver);

  const BenchDevice& device() const { return device_; }

  // The link is slow to ask for, and only a copy over it brings it to full speed.
  Conditions read(bool with_link) const;

  // Notes the ECC errors and Xid events since this object was made.
  void add_faults_to(BenchRun& run);

 private:
  std::optional<NvmlGpu> gpu_;
  std::optional<XidListener> xids_;
  std::optional<uint64_t> first_ecc_errors_;
  BenchDevice device_;
};

// The median of each reading, and the throttle reasons that at least a third of them show.
Conditions typical_conditions(const std::vector<Conditions>& readings);

}  // namespace cuvet
