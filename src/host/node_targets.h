#pragma once

#include <vector>

#include "host/node.h"
#include "platform/target.h"

namespace cuvet {

// One target for each pair of GPU and driver in a fleet. `drivers`, if any, replace the nodes' own.
// It is an Error if no node gives a target.
std::vector<Target> node_targets(const Fleet& fleet, const Catalog& catalog,
                                 const std::vector<Driver>& drivers, JitSettings jit);

}  // namespace cuvet
