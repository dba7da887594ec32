// How the user of an installed package gets NVIDIA's libraries that it lacks.
#pragma once

#include "loader/install.h"
#include "report/finding.h"

namespace cuvet {

struct Lack {
  const Startup* startup;
  const Unfound* unfound;
};

// Replaces the finding's fix with commands, where there are any that would cure it.
void advise_on_libraries(Finding& finding, const Install& install, const GpuPackage& package,
                         const std::vector<Lack>& lacks);

}  // namespace cuvet
