// What the container runtime and cuda-compat make of a target.

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "platform/container_requirement.h"
#include "rules/loader/assessment.h"
#include "rules/loader/rules.h"

namespace cuvet {
namespace {

// The error that a cuda-compat libcuda gives on a target, or 0.
int compat_error(const DriverLibrary& compat, const Target& target) {
  constexpr int driver_mismatch = 803;
  constexpr int not_supported_on_device = 804;
  const int branch = compat.version->major;
  if (branch == target.driver.branch) return 0;
  if (branch < target.driver.branch) return driver_mismatch;
  if (target.gpu.model != nullptr && target.gpu.model->segment == "geforce")
    return not_supported_on_device;
  const std::vector<int>& accepted = compat.accepted_branches;
  return accepted.empty() || has(accepted, target.driver.branch) ? 0 : driver_mismatch;
}

}  // namespace

void Assessment::fit_requirements(const Target& target, Fit& fit) const {
  const System& system = install_.system();
  const std::string disabled = lower_case(system.variable("NVIDIA_DISABLE_REQUIRE"));
  if (install_.input().kind != Input::Kind::image || disabled == "1" || disabled == "true") return;
  for (const auto& [name, requirement] : system.variables()) {
    if (!name.starts_with("NVIDIA_REQUIRE_") || name.starts_with("NVIDIA_REQUIRE_JETPACK") ||
        meets_requirement(requirement, target))
      continue;
    Finding& finding = fit.faults.add(rule::container_requirement, Severity::error, name).finding;
    finding.paths = {install_.input().roots[0].shown_as};
    finding.message = fmt::format(
        "The image sets {}, which the target does not meet. The container does not start: "
        "\"unsatisfied condition: {}\".",
        name, shortened(split(requirement, " ")[0], 80));
    const std::vector<Driver> drivers = drivers_for(catalog_, target.gpu);
    const Driver* enough = first_where(drivers, [&, text = requirement](const Driver& driver) {
      return driver.branch > target.driver.branch && meets_requirement(text, target.with(driver));
    });
    finding.fix = (enough != nullptr ? fmt::format("use driver {}, or ", enough->name) : "use ") +
                  "an image for an older CUDA";
  }
}

void Assessment::fit_compat(const Target& target, Fit& fit) const {
  const auto adopt = [&](const DriverLibrary& compat) {
    if (compat.version->major <= fit.driver.branch || compat.version->major >= 1000) return;
    fit.driver = find_driver(catalog_, std::to_string(compat.version->major));
    fit.faults.add(rule::forward_compatibility, Severity::note, "", [&](Fault& fault) {
      fault.finding.paths = {compat.binary->path};
      fault.finding.message = fmt::format(
          "This cuda-compat library stands in for an older driver's own, and brings CUDA {}.",
          fit.driver.cuda);
      fault.finding.fix = "none is needed on a data-centre GPU";
    });
  };
  for (const DriverUse& use : compat_) {
    const int error = compat_error(use.library, target);
    if (error == 0) {
      adopt(use.library);
      continue;
    }
    const int branch = use.library.version->major;
    const bool ineligible = error == 804;
    const std::string why = ineligible ? "which does not work on GeForce"
                            : branch < target.driver.branch
                                ? "which is older than the driver"
                                : fmt::format("which serves drivers {} only",
                                              fmt::join(use.library.accepted_branches, ", "));
    const Rule& broken = ineligible ? rule::compat_lib_unsupported_gpu : rule::compat_lib_stale;
    Fault& fault = fit.faults.add(broken, Severity::error, "", [&](Fault& made) {
      made.finding.paths = {use.library.binary->path};
      made.finding.message = fmt::format(
          "libcuda.so.1 leads, through {}, to the cuda-compat library of driver {}, {}. The first "
          "CUDA call fails with {}.",
          describe_rule(use.found), branch, why, catalog_.quote_error(error));
      made.finding.fix = fmt::format("{}; or use driver {}", unshadow_advice(use.found), branch);
    });
    fault.files.insert(use.startup->entry.binary);
  }
  if (compat_.empty() && container_compat_ && compat_error(*container_compat_, target) == 0)
    adopt(*container_compat_);
}

}  // namespace cuvet
