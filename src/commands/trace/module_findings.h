// What `check` would say of one module that a process used.
#pragma once

#include <optional>

#include "commands/trace/saved_trace.h"
#include "report/finding.h"

namespace cuvet {

// Why the driver refused it with `code`. Nothing if its images do not explain that.
std::optional<Finding> explain_refusal(const Trace& trace, const TracedModule& module, int code,
                                       const Target& target, const Catalog& catalog);

// The `needs-jit` note for the modules that ran from PTX. Nothing if none is known to have.
std::optional<Finding> explain_compilation(const Trace& trace, const TracedProcess& process,
                                           const Catalog& catalog);

}  // namespace cuvet
