// Suggests a release of a framework, from data/frameworks.toml.
#pragma once

#include <string>

#include "loader/startup.h"

namespace cuvet {

// What to do when the installed library is `soname`, and the startup was built for another version.
std::string release_for_library(const Software& software, const Startup& startup,
                                std::string_view soname);

// "PyTorch 2.16 for CUDA 13.2": the newest official build whose toolkit knows all the GPUs and is
// no newer than `newest_toolkit`. Empty if there is none.
std::string release_for_gpus(const Catalog& catalog, const Component& framework,
                             const std::vector<Gpu>& gpus, std::optional<Version> newest_toolkit);

}  // namespace cuvet
