// The sets of CUDA libraries that are installed on this machine.
#pragma once

#include <string>
#include <vector>

#include "platform/catalog.h"

namespace cuvet {

// A toolkit, or the wheels of one environment for one CUDA major version.
struct LibrarySet {
  std::string name;
  std::vector<std::string> folders;
  Version cuda;  // Of its runtime; 0 if it has none.
};

// One of NVIDIA's, rather than a framework's.
bool is_cuda_library(const Catalog& catalog, std::string_view name);

// Looks in and just below each of `places`.
std::vector<LibrarySet> find_library_sets(const std::vector<std::string>& places,
                                          const Catalog& catalog);

// Where toolkits usually are, and what CUDA_HOME, CONDA_PREFIX and VIRTUAL_ENV name.
std::vector<std::string> usual_places();

}  // namespace cuvet
