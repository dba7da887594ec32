// The parts of a check's report that describe the install rather than the targets.
#pragma once

#include "commands/check/check.h"

namespace cuvet {

Cell verdict_cell(Verdict verdict);

// The stack at a glance, libraries from outside the input, and the answers to --why.
void add_install_blocks(const CheckResult& result, Report& report);
void add_install_json(const CheckResult& result, Json& json);

}  // namespace cuvet
