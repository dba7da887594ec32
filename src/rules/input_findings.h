#pragma once

#include <functional>
#include <vector>

#include "package/inventory.h"
#include "report/finding.h"

namespace cuvet {

// What could not be read, and inputs that hold no GPU code. A problem with a file that does not
// `matter` is a note.
std::vector<Finding> input_findings(
    const Inventories& inventories,
    const std::function<bool(const Binary&)>& matters = [](const Binary&) { return true; });

Finding problem_finding(const std::string& path, const Problem& problem);

}  // namespace cuvet
