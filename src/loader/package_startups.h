// The startups of packages. Each package's import is played in one process, in order, since what
// is loaded first decides which copy of a library the rest get. What the import does not load is
// then tried on a copy of that process.
#pragma once

#include <deque>
#include <vector>

#include "loader/gpu_packages.h"
#include "loader/startup.h"

namespace cuvet {

// A library that a package is sure to open by name, and that is not found.
struct UnfoundName {
  const GpuPackage* package;
  std::string name;
};

struct PackageStartups {
  std::vector<Startup> startups;

  // For each package, the startups of other packages' modules that its import is sure to meet.
  std::map<const GpuPackage*, std::vector<size_t>> borrowed;
  std::vector<UnfoundName> unfound;
};

// The packages are those of one environment.
void start_packages(const System& system, const std::vector<const GpuPackage*>& packages,
                    PackageStartups& out);

}  // namespace cuvet
