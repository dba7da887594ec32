// Every workload that has a line of its own in the report.
#pragma once

#include "measure/elements.h"
#include "measure/rig.h"

namespace cuvet::workload {

// memory_workloads.cpp
Workload read(Rig& rig);
Workload write(Rig& rig);
Workload copy(Rig& rig);
Workload add(Rig& rig);
Workload reduce(Rig& rig);
Workload shared(Rig& rig, uint32_t conflict_degree);

// Memory that holds the start of the rig's own stream.
Workload read_region(Rig& rig, DeviceAddress at, size_t bytes);

// compute_workloads.cpp
Workload fp32(Rig& rig);
Workload fp64(Rig& rig);
Workload int32(Rig& rig);
Workload mixed(Rig& rig);
Workload mma(Rig& rig, const ElementType& type);
Workload wgmma(Rig& rig, const ElementType& type);

// link_workloads.cpp
Workload host_to_device(Rig& rig);
Workload device_to_host(Rig& rig);
Workload queued_launch(Rig& rig);
Workload awaited_launch(Rig& rig);

// From `rig`, whose context must be current. Throws Unavailable without a direct path.
Workload peer_copy(Rig& rig, Rig& peer);

}  // namespace cuvet::workload
