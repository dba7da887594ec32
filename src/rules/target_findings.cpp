#include "rules/target_findings.h"

#include "base/lists.h"
#include "base/prose.h"
#include "report/rules/coverage.h"

namespace cuvet {
namespace {

Finding driver_mismatch(const Gpu& gpu, const std::vector<Target>& targets, bool too_old) {
  const std::string drivers =
      listed(map_to(targets, [](const Target& t) { return t.driver.name; }));
  const int limit = *(too_old ? gpu.first_driver() : gpu.last_driver());
  return {.rule = too_old ? &rule::driver_too_old : &rule::driver_too_new,
          .targets = map_to(targets, &Target::label),
          .message = fmt::format("{} {} not support {}: the {} branch that does is {}.",
                                 targets.size() == 1 ? "Driver" : "Drivers",
                                 drivers + (targets.size() == 1 ? " does" : " do"), gpu.label(),
                                 too_old ? "first" : "last", limit),
          .fix = fmt::format("use driver {}{}", limit, too_old ? " or later" : "")};
}

}  // namespace

Finding unknown_gpu_finding(const Gpu& gpu, const Catalog& catalog) {
  return {.rule = &rule::unknown_target,
          .targets = {gpu.label()},
          .message = fmt::format(
              "Compute capability {} is unknown to this cuvet, whose tables end with CUDA {}.",
              gpu.arch.capability(), catalog.toolkits().back().cuda),
          .fix = "upgrade cuvet, or describe the architecture in a file for --data"};
}

std::vector<Finding> target_findings(const std::vector<Target>& targets, const Catalog& catalog) {
  const auto is_supported = [](const Target& t) { return t.driver.supports(t.gpu); };
  std::vector<Gpu> gpus;
  for (const Target& target : targets) add_once(gpus, target.gpu);

  std::vector<Finding> findings;
  for (const Gpu& gpu : gpus) {
    const auto own = filtered(targets, [&](const Target& t) { return t.gpu == gpu; });
    if (gpu.architecture == nullptr) {
      findings.push_back(unknown_gpu_finding(gpu, catalog));
      findings.back().targets = map_to(own, &Target::label);
    }
    for (const bool too_old : {true, false}) {
      const auto hit = filtered(own, [&](const Target& t) {
        return !is_supported(t) && (t.driver.branch < gpu.first_driver().value_or(0)) == too_old;
      });
      if (hit.empty()) continue;
      findings.push_back(driver_mismatch(gpu, hit, too_old));
      if (!any_of(targets, is_supported)) findings.back().severity = Severity::error;
    }
  }
  return findings;
}

}  // namespace cuvet
