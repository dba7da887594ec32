// Tests that give a curve. `seconds` is the time for each point.
#pragma once

#include "measure/rig.h"

namespace cuvet::sweep {

Sweep bandwidth_by_working_set(Rig& rig, double seconds);  // GB/s by bytes
Sweep latency_by_working_set(Rig& rig, double seconds);    // ns by bytes
Sweep bandwidth_by_stride(Rig& rig, double seconds);       // GB/s by bytes
Sweep bandwidth_by_address(Rig& rig, double seconds);      // GB/s by bytes into the free memory
Sweep shared_by_conflicts(Rig& rig, double seconds);       // GB/s by lanes on one bank

}  // namespace cuvet::sweep
