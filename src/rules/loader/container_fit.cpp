// What the container runtime and cuda-compat make of a target.

#include <cstring>

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"
#include "platform/container_requirement.h"
#include "rules/loader/assessment.h"
#include "rules/loader/rules.h"

namespace cuvet {
namespace {

bool is_jetson(const Gpu& gpu) { return gpu.architecture != nullptr && gpu.architecture->tegra; }

// The driver that code meets through a cuda-compat library. Nothing if the number is none.
std::optional<Driver> driver_behind(const DriverLibrary& compat, const Catalog& catalog) {
  const Version version = *compat.version;
  try {
    return find_driver(catalog, compat.is_for_jetson()
                                    ? fmt::format("cuda-{}.{}", version.major, version.minor)
                                    : std::to_string(version.major));
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool lists(const DriverLibrary& compat, const Driver& host) {
  return has(compat.accepted_branches, host.branch);
}

// Whether the container toolkit puts an image's library before the host's. It compares versions,
// and never looks at the GPU.
bool toolkit_prefers(const DriverLibrary& compat, const Driver& host) {
  if (compat.is_for_jetson()) return *compat.version > host.cuda;
  if (compat.accepted_branches.empty()) return compat.version->major > host.branch;
  return lists(compat, host) && *compat.version > host.version;
}

struct CompatFault {
  const Rule* rule;
  std::string why;
  int error = 0;
  bool uncertain = false;
};

std::optional<CompatFault> compat_fault(const DriverLibrary& compat, const Driver& own,
                                        const Target& target) {
  constexpr int driver_mismatch = 803;
  constexpr int not_supported_on_device = 804;
  if (compat.is_for_jetson()) return std::nullopt;
  const Driver& host = target.driver;
  const bool same_branch = compat.version->major == host.branch;
  if (*compat.version == host.version || (same_branch && !contains(host.name, ".")))
    return std::nullopt;
  if (*compat.version < host.version)
    return CompatFault{&rule::compat_lib_stale, "which is older than the driver", driver_mismatch,
                       same_branch};
  if (target.gpu.segment == "geforce")
    return CompatFault{&rule::compat_lib_unsupported_gpu, "which does not work on GeForce",
                       not_supported_on_device};
  if (!same_branch && !compat.accepted_branches.empty() && !lists(compat, host))
    return CompatFault{
        &rule::compat_lib_stale,
        fmt::format("which serves drivers {} only", fmt::join(compat.accepted_branches, ", ")),
        driver_mismatch};
  if (!own.supports(target.gpu))
    return CompatFault{&rule::compat_lib_unsupported_gpu,
                       "which has dropped " + target.gpu.label()};
  return std::nullopt;
}

}  // namespace

// Only the toolkit's hook and its Jetson mode check these. CDI does not, and nothing in an image
// says which a host uses.
void Assessment::fit_requirements(const Target& target, Fit& fit) const {
  if (install_.input().kind != Input::Kind::image) return;
  const bool certain = is_jetson(target.gpu);
  for (const auto& [name, requirement] : container_requirements(install_.system().variables())) {
    if (meets_requirement(requirement, target)) continue;
    Fault& fault = fit.faults.add(rule::container_requirement,
                                  certain ? Severity::error : Severity::warning, name);
    fault.uncertain = !certain;
    Finding& finding = fault.finding;
    finding.paths = {install_.input().roots[0].shown_as};
    finding.message = fmt::format(
        "The image sets {}, which the target does not meet. {}: \"unsatisfied condition: {}\".{}",
        name,
        certain ? "The container does not start" : "NVIDIA's hook does not start the container",
        shortened(split(requirement, " ")[0], 80),
        certain ? ""
                : " CDI makes no such check, nor by default does the nvidia runtime from toolkit "
                  "1.18.");
    const std::vector<Driver> drivers = drivers_for(catalog_, target.gpu);
    const Driver* enough = first_where(drivers, [&, text = requirement](const Driver& driver) {
      return driver.branch > target.driver.branch && meets_requirement(text, target.with(driver));
    });
    finding.fix = (enough != nullptr ? fmt::format("use driver {}, or ", enough->name) : "use ") +
                  "an image for an older CUDA";
  }
}

void Assessment::fit_compat(const Target& target, Fit& fit) const {
  // Takes the library's driver for the host's, or returns why that fails.
  const auto load = [&](const DriverLibrary& compat, const std::string& through,
                        const std::string& remedy) -> Fault* {
    const std::optional<Driver> own = driver_behind(compat, catalog_);
    if (!own || compat.is_for_jetson() != is_jetson(target.gpu)) return nullptr;
    if (const auto broken = compat_fault(compat, *own, target)) {
      const Severity severity = broken->uncertain ? Severity::warning : Severity::error;
      return &fit.faults.add(*broken->rule, severity, "", [&](Fault& fault) {
        fault.uncertain = broken->uncertain;
        fault.finding.paths = {compat.binary->path};
        const std::string release =
            own->branch == target.driver.branch
                ? std::string(
                      file_name(compat.binary->real_path).substr(std::strlen("libcuda.so.")))
                : own->name;
        fault.finding.message = fmt::format(
            "libcuda.so.1 leads, through {}, to the cuda-compat library of driver {}, {}. The "
            "first CUDA call {}{}.",
            through, release, broken->why, broken->uncertain ? "may fail" : "fails",
            broken->error != 0 ? " with " + catalog_.quote_error(broken->error) : "");
        fault.finding.fix = own->supports(target.gpu)
                                ? fmt::format("{}; or use driver {}", remedy, release)
                                : remedy;
      });
    }
    if (own->branch <= fit.driver.branch) return nullptr;
    fit.driver = *own;
    fit.faults.add(rule::forward_compatibility, Severity::note, "", [&](Fault& fault) {
      fault.finding.paths = {compat.binary->path};
      fault.finding.message = fmt::format(
          "This cuda-compat library stands in for an older driver's own, and brings CUDA {}.",
          own->cuda);
      fault.finding.fix =
          compat.is_for_jetson() ? "none is needed" : "none is needed on a data-centre GPU";
    });
    return nullptr;
  };
  for (const DriverUse& use : compat_)
    if (Fault* fault = load(use.library, describe_rule(use.found), unshadow_advice(use.found))) {
      fault->files.insert(use.startup->entry.binary);
      fault->startups.insert(use.startup);
    }
  if (compat_.empty() && container_compat_ && toolkit_prefers(*container_compat_, target.driver))
    load(*container_compat_, "NVIDIA's container toolkit",
         "remove /usr/local/cuda/compat from the image");
}

}  // namespace cuvet
