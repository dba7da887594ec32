#pragma once

#include <set>

#include "commands/diff/change.h"
#include "platform/catalog.h"

namespace cuvet {

// The GPUs and driver branches that matter. Empty means all.
struct GpuScope {
  std::set<Arch> archs;
  std::set<int> drivers;
};

// What a step between two verdicts of `check` is: a loss, a gain or a fall to JIT. May be null.
const Rule* support_change(std::string_view old_verdict, std::string_view new_verdict);

void compare_gpu_side(const Interface& before, const Interface& after, const GpuScope& scope,
                      const Catalog& catalog, Changes& changes);

}  // namespace cuvet
