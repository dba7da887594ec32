// What a PTX module offers to the host: its kernels' declarations and its variables.
#pragma once

#include <vector>

#include "binary/kernel_resources.h"

namespace cuvet {

struct PtxInterface {
  std::vector<KernelResources> kernels;  // Parameters and launch bounds only.
  std::vector<DeviceGlobal> globals;
};

// Skips the bodies of functions, so it takes a fraction of the time of parsing them.
PtxInterface read_ptx_interface(Bytes text);

}  // namespace cuvet
