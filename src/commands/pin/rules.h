// The rule of `pin`.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule no_consistent_set{"no-consistent-set", Severity::error,
    "`pin` found no set of CUDA libraries that works.",
    "Each toolkit and each folder of wheels was tried with the loader model, alone and in pairs. "
    "The other findings are those of the best attempt. A file's own RPATH beats `LD_LIBRARY_PATH`, "
    "and a RUNPATH loses to it, so one way to pin can work where another does not.",
    "Install the libraries that the program was built for, and name their folder with `--from`.",
    "No installed set of CUDA libraries makes it work this way, so nothing was pinned."};

inline constexpr const Rule* pin_rules[] = {&no_consistent_set};

}  // namespace cuvet::rule
