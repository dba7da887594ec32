// Which code runs on which GPU, by NVIDIA's documented rules.
//
//   cubin X.y        the same major, minor y or later
//   PTX X.y          X.y or later, through the driver's compiler
//   `f`, either      the same family: same major, minor y or later, and not a Jetson part
//   `a`, either      that capability alone
//
// A cubin or `f` PTX for a Jetson part runs on that part alone, under either of its numbers.
#pragma once

#include "platform/gpu.h"

namespace cuvet {

bool cubin_runs_on(Arch code, const Gpu& gpu);
bool ptx_runs_on(Arch code, const Gpu& gpu);

}  // namespace cuvet
