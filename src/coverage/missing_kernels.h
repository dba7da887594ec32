// Kernels that host code registers, and that the GPU's own image lacks. Host code is compiled once
// and GPU code once for each target, so the two part ways where __CUDA_ARCH__ decides which kernels
// exist. The module loads, and the launch fails.
#pragma once

#include <string>
#include <vector>

#include "coverage/modules.h"
#include "platform/target.h"

namespace cuvet {

// Their mangled names, sorted. It unpacks all the file's images, and names none if one that
// matters cannot be read.
std::vector<std::string> find_missing_kernels(const Modules& modules, const Target& target);

}  // namespace cuvet
