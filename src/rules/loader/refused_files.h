// Files that the loader finds, and then refuses.
#pragma once

#include "rules/loader/library_faults.h"

namespace cuvet {

void find_executable_stacks(const LiveStep& live, Faults& faults);

}  // namespace cuvet
