// Rules of `slim` and `pin`.
#pragma once

#include "report/rule.h"

namespace cuvet::rule {

inline constexpr Rule slimmed_for_other_gpus{
    "slimmed-for-other-gpus", Severity::error, "`cuvet slim` removed code that this GPU needs.",
    "The file records which GPUs it was slimmed for. It is a warning when some code for this GPU "
    "is left.",
    "Slim the original again, with this GPU in the list."};

inline constexpr Rule slimmed_for_workloads{
    "slimmed-for-workloads", Severity::warning, "`cuvet slim --used` removed unused modules.",
    "The file serves the workloads that were traced, and no others. Another data type, shape or "
    "operator may need a module that is now empty. Under `trace` it is an error, since one did.",
    "Trace the new work with the original files, and slim those again with all the traces."};

inline constexpr Rule trace_does_not_fit{
    "trace-does-not-fit", Severity::warning, "A trace does not tell `slim --used` enough.",
    "It was made with another build of a file, which then keeps all its modules; or on another "
    "GPU; "
    "or its command failed.",
    "Trace a whole run, with these files, on each kind of GPU."};

inline constexpr Rule layout_not_understood{
    "layout-not-understood", Severity::error, "`slim` left a file as it was.",
    "Something other than nvcc's wrappers points into the GPU code, data follows the last section, "
    "or the result failed the check that comes before any file is replaced.",
    "Rebuild the file for fewer architectures, or leave it."};

inline constexpr Rule no_consistent_set{
    "no-consistent-set", Severity::error, "`pin` found no set of CUDA libraries that works.",
    "Each toolkit and each folder of wheels was tried with the loader model, alone and in pairs. "
    "The other findings are those of the best attempt. A file's own RPATH beats `LD_LIBRARY_PATH`, "
    "and a RUNPATH loses to it, so one way to pin can work where another does not.",
    "Install the libraries that the program was built for, and name their folder with `--from`."};

inline constexpr const Rule* deploy_rules[] = {&slimmed_for_other_gpus, &slimmed_for_workloads,
                                               &trace_does_not_fit, &layout_not_understood,
                                               &no_consistent_set};

}  // namespace cuvet::rule
