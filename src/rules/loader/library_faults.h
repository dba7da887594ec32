// Libraries that the loader does not find, and which of those matter.
#pragma once

#include <vector>

#include "loader/install.h"
#include "rules/loader/fault.h"

namespace cuvet {

// A step that really happens, unlike that of an optional backend whose libraries are absent.
struct LiveStep {
  const Startup* startup;
  const Step* step;
};

std::vector<LiveStep> find_library_faults(const Install& install, Faults& faults);

}  // namespace cuvet
