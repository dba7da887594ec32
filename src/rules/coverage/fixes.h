// The two ways out of a coverage finding: another driver, or another build.
#pragma once

#include <string>

#include "platform/build_plan.h"
#include "rules/coverage/case_group.h"

namespace cuvet {

// The architectures that a library's main code was built for.
BuildPlan existing_build(const Modules& modules);

// "sm_80 sm_90a and PTX for compute_90", or "... and no PTX".
std::string describe_build(const BuildPlan& build);

// The toolkit that built the file, if it shows.
std::optional<Version> toolkit_of(const Binary& binary, const Catalog& catalog);

// Says to use `branch` or a later one, or that a GPU of the group has no such driver.
std::string driver_advice(const CaseGroup& group, const Catalog& catalog, int branch);

// The first branch that would take the code which this one refuses, or 0.
int driver_needed(const Case& one, const Catalog& catalog);

// Adds how to get native code for the group's GPUs to the finding's fix, as an alternative if it
// has one. `newest_toolkit` is the limit where the driver sets one.
void advise_build(Finding& finding, const CaseGroup& group, const Catalog& catalog,
                  std::optional<Version> newest_toolkit = std::nullopt);

// The same, for code that goes through the driver's compiler. If that is forced, no build helps.
void advise_native_code(Finding& finding, const CaseGroup& group, const Catalog& catalog,
                        std::optional<Version> newest_toolkit = std::nullopt);

}  // namespace cuvet
