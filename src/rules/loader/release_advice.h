// Suggests a release of a framework, from data/frameworks.toml.
#pragma once

#include <string>

#include "loader/startup.h"

namespace cuvet {

// What to do when the installed library is `soname`, and the startup was built for another version.
std::string release_for_library(const Software& software, const Startup& startup,
                                std::string_view soname);

// The last toolkit whose cubins and runtime a driver takes.
Version newest_toolkit_on(const Catalog& catalog, const Driver& driver);

struct FrameworkBuild {
  const FrameworkRelease* release;
  Version cuda;
  std::string cuda_name;

  // 2.14 for "2.8 to 2.14".
  Version last_release() const;
};

// The newest official build whose toolkit knows all the GPUs and is no newer than `newest_toolkit`,
// of any release or of the given one.
std::optional<FrameworkBuild> build_for(const Catalog& catalog, const Component& framework,
                                        const std::vector<Gpu>& gpus,
                                        std::optional<Version> newest_toolkit,
                                        std::optional<Version> of_release = std::nullopt);

// "PyTorch 2.16 for CUDA 13.2", or "".
std::string release_for_gpus(const Catalog& catalog, const Component& framework,
                             const std::vector<Gpu>& gpus, std::optional<Version> newest_toolkit);

}  // namespace cuvet
