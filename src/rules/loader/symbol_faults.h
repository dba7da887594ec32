#pragma once

#include "rules/loader/library_faults.h"

namespace cuvet {

// Missing symbols and versions, each with its cause, and NVIDIA's symbols that are interposed.
void find_symbol_faults(const Install& install, const LiveStep& live, Faults& faults);

}  // namespace cuvet
