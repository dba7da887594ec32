// The parts of a check's report that describe the install rather than the targets.
#pragma once

#include "commands/check/check.h"

namespace cuvet {

Cell verdict_cell(Verdict verdict);
std::vector<Cell> gpu_cells(const Gpu& gpu);  // Its name and architecture.

// Of the copy that is loaded, if there is one. "" if it is not known.
std::string version_of(const Component& component, const Binary* library, const Install& install);

// The packages or the stack at a glance, libraries from outside the input, and the answers to
// --why.
void add_install_blocks(const CheckResult& result, Report& report);
void add_install_json(const CheckResult& result, Json& json);

}  // namespace cuvet
