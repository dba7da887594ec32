#pragma once

#include <vector>

#include "platform/target.h"
#include "report/finding.h"

namespace cuvet {

// What is wrong with the targets themselves, whatever the software.
std::vector<Finding> target_findings(const std::vector<Target>& targets, const Catalog& catalog);

Finding unknown_gpu_finding(const Gpu& gpu, const Catalog& catalog);

// For saved nodes that could not be made into targets.
std::vector<Finding> left_out_findings(const TargetNodes& nodes);

}  // namespace cuvet
