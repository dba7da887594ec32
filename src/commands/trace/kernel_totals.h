#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands/trace/saved_trace.h"
#include "platform/occupancy.h"

namespace cuvet {

// A kernel over all processes and shapes.
struct KernelTotal {
  std::string name;
  uint64_t count = 0;
  uint64_t in_graphs = 0;
  uint64_t nanoseconds = 0;
  bool estimated = false;     // From the runs that were timed.
  std::optional<Dim3> block;  // That took most time. Absent if no run was timed.
  std::optional<Occupancy> occupancy;
};

// The longest first.
std::vector<KernelTotal> kernel_totals(const Trace& trace, const Catalog& catalog);

}  // namespace cuvet
