// What `cuvet slim` leaves in a file, as text in a section that is not loaded.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/arch.h"

namespace cuvet {

constexpr std::string_view slim_record_section = ".cuvet.slim";

struct SlimRecord {
  std::set<Arch> gpus;  // That it was slimmed for.
  std::set<Arch> lost;  // For which code is now missing that the main modules need.
  uint32_t unused = 0;  // Modules that were emptied because no traced workload used them.

  bool serves_workloads_on(Arch gpu) const { return unused > 0 && gpus.contains(gpu); }
};

std::string to_string(const SlimRecord& record);

// Lines that a later version added are passed over.
SlimRecord parse_slim_record(std::string_view text);

}  // namespace cuvet
