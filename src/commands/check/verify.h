#pragma once

#include "commands/check/check.h"

namespace cuvet {

// The GPU that CUDA programs would use here, and its driver. An Error if there is none.
Target target_to_verify(const Catalog& catalog, JitSettings jit);

// Has the driver load every module, and adds to `result` how it differs from the prediction.
void verify_with_driver(CheckResult& result, const Catalog& catalog);

}  // namespace cuvet
