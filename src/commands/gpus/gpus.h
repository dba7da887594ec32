// `cuvet gpus`: what are these GPUs, and how do I build for them?
#pragma once

#include <map>
#include <string>
#include <vector>

#include "platform/gpu.h"
#include "report/report.h"

namespace cuvet {

// Spec sheets side by side and the build flags; with no GPUs, a list of all that are known.
// `prices` are in dollars, by the GPU's name.
Report gpus_report(const std::vector<Gpu>& named, const std::map<std::string, double>& prices,
                   const Catalog& catalog);

}  // namespace cuvet
