#pragma once

#include <vector>

#include "report/finding.h"
#include "rules/coverage/case_group.h"
#include "rules/coverage/subject.h"

namespace cuvet {

// Why code does not load, or may not.
std::vector<Finding> coverage_faults(const std::vector<Case>& all, const Catalog& catalog);

// The part of those about kernels that host code registers in vain.
std::vector<Finding> missing_kernel_faults(const std::vector<Case>& cases);

// What is worth knowing about code that does load.
std::vector<Finding> coverage_notes(const std::vector<Case>& cases, const Catalog& catalog);

// The note among those for code that the driver compiles.
Finding needs_jit_note(CaseGroup group, const Catalog& catalog);

// The one note that holds whatever the target.
std::vector<Finding> forward_ptx_notes(const std::vector<Case>& cases);

}  // namespace cuvet
