// Rules of `slim`.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule trace_does_not_fit{"trace-does-not-fit", Severity::warning,
    "A trace does not tell `slim --used` enough.",
    "It was made with another build of a file, which then keeps all its modules, or on another "
    "GPU, or its command failed.",
    "Trace a whole run, with these files, on each kind of GPU.",
    "No trace ran on T4 (sm_75), where libraries may choose other modules."};

inline constexpr Rule layout_not_understood{"layout-not-understood", Severity::error,
    "`slim` left a file as it was.",
    "Something other than nvcc's wrappers points into the GPU code, data follows the last section, "
    "or the result failed the check that comes before any file is replaced.",
    "Rebuild the file for fewer architectures, or leave it.",
    "It was not slimmed: its section __nv_relfatbin holds no fatbin."};

inline constexpr const Rule* slim_rules[] = {&trace_does_not_fit, &layout_not_understood};

}  // namespace cuvet::rule
