#pragma once

#include <optional>

#include "commands/trace/saved_trace.h"
#include "report/finding.h"

namespace cuvet {

// What `kernels` would say of a launch that failed. Nothing if its shape does not explain that.
std::optional<Finding> explain_launch(const TracedFailure& failure, const Gpu& gpu);

// "grid 4, block 256; the kernel has 32 registers and takes blocks of up to 128"
std::string describe_launch(const TracedFailure& failure);

}  // namespace cuvet
