// `cuvet frameworks`: which release goes with which CUDA and cuDNN?
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "platform/catalog.h"
#include "report/report.h"

namespace cuvet {

// With no names, every framework. `cuda` keeps the releases built for that major version.
Report frameworks_report(const std::vector<std::string>& names, std::optional<int> cuda,
                         const Catalog& catalog);

}  // namespace cuvet
