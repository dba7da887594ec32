#pragma once

#include <functional>

#include "measure/rig.h"

namespace cuvet {

// Keeps the tensor cores, the FP32 lanes and the memory at work by turns, and checks their output.
// A sample is added about every second, or more rarely on a long burn, for as long as `go_on`
// agrees.
void burn(Rig& rig, double seconds, std::vector<BurnSample>& samples,
          const std::function<bool(double elapsed)>& go_on);

}  // namespace cuvet
