#include "commands/trace/launch_findings.h"

#include "base/lists.h"
#include "base/prose.h"
#include "rules/kernel/kernel_findings.h"
#include "rules/kernel/rules.h"

namespace cuvet {

std::optional<Finding> explain_launch(const TracedFailure& failure, const Gpu& gpu) {
  constexpr int invalid_value = 1;
  constexpr int invalid_configuration = 9;
  constexpr int out_of_resources = 701;
  constexpr int about_shapes[] = {invalid_value, invalid_configuration, out_of_resources};
  if (!failure.launch || !has(about_shapes, failure.code) || gpu.architecture == nullptr)
    return std::nullopt;
  const TracedShape& launch = *failure.launch;
  if (launch.grid.count() == 0 || launch.block.count() == 0)
    return Finding{
        .rule = &rule::launch_fails,
        .message = fmt::format("its {} is empty", launch.grid.count() == 0 ? "grid" : "block"),
        .fix = "skip the launch when there is no work, and round sizes up"};

  // The driver gives one limit on threads. Where registers do not account for it, bounds must.
  const SmLimits& sm = gpu.architecture->limits;
  KernelResources kernel{.registers = launch.registers, .static_shared = launch.static_shared};
  if (failure.max_threads != 0 && failure.code != out_of_resources)
    kernel.max_threads = Dim3{failure.max_threads};
  const KernelFit fit = fit_kernel(kernel, sm, {launch.block, launch.grid, launch.dynamic_shared});
  if (fit.failure)
    return Finding{.rule = &rule::launch_fails,
                   .message = fit.failure->reason,
                   .fix = launch_remedy({.kernel = &kernel, .gpu = &gpu, .fit = fit})};

  if (failure.max_threads == 0 || launch.dynamic_shared <= failure.max_dynamic_shared)
    return std::nullopt;
  return Finding{
      .rule = &rule::shared_opt_in,
      .severity = Severity::error,
      .message = fmt::format("it has not opted in to more than {} bytes of dynamic shared "
                             "memory",
                             with_commas(failure.max_dynamic_shared)),
      .fix = "before the launch, call",
      .commands = {shared_opt_in_call(launch.dynamic_shared)}};
}

std::string describe_launch(const TracedFailure& failure) {
  const TracedShape& launch = *failure.launch;
  std::string text = fmt::format("grid {}, block {}", launch.grid, launch.block);
  if (launch.dynamic_shared > 0)
    text += fmt::format(", {} bytes of dynamic shared memory", with_commas(launch.dynamic_shared));
  if (failure.max_threads != 0)
    text +=
        fmt::format("; the kernel has {} and takes up to {}", counted(launch.registers, "register"),
                    counted(failure.max_threads, "thread"));
  return text;
}

}  // namespace cuvet
