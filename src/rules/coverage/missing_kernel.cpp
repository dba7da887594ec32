#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "rules/coverage/coverage_findings.h"
#include "rules/coverage/rules.h"

namespace cuvet {

std::vector<Finding> missing_kernel_faults(const std::vector<Case>& cases) {
  const auto lacks_some = [](const Case& one) {
    return one.coverage.missing_kernels.empty() ? std::nullopt : std::optional<std::string>("");
  };
  return map_to(group_cases(cases, lacks_some), [](const CaseGroup& group) {
    Finding finding = group.start(rule::missing_kernel);
    finding.message = fmt::format(
        "{} kernels that the code for {} lacks. The module loads, and launching them fails.",
        group.who("registers", "register"), group.gpu_names());
    finding.evidence = group.per_file([](const Case& one) {
      const std::vector<std::string>& names = one.coverage.missing_kernels;
      return fmt::format(
          "on {}, {}{}", one.target->gpu.arch, shortened(demangle(names[0]), 120),
          names.size() > 1 ? fmt::format(" and {} more", with_commas(names.size() - 1)) : "");
    });
    finding.fix =
        "make the same kernels exist for every target: test __CUDA_ARCH__ only inside their bodies";
    return finding;
  });
}

}  // namespace cuvet
