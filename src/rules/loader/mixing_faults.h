#pragma once

#include <vector>

#include "rules/loader/library_faults.h"

namespace cuvet {

// Two releases of one CUDA library in a process.
void find_mixing_faults(const std::vector<LiveStep>& steps, Faults& faults);

}  // namespace cuvet
