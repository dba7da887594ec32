#include "report/collector.h"

#include "base/lists.h"

namespace cuvet {

Finding& Findings::merge(Finding finding, const std::string& cause) {
  Finding& kept = add(*finding.rule, finding.rule->severity, finding.message + '\n' + cause,
                      [&](Finding& first) { first = finding; });
  if (finding.severity > kept.severity) std::swap(kept, finding);
  for (const std::string& path : finding.paths) add_once(kept.paths, path);
  for (const std::string& target : finding.targets) add_once(kept.targets, target);
  return kept;
}

std::vector<Finding> merge_repeats(std::vector<Finding> findings) {
  Findings merged;
  for (Finding& finding : findings) merged.merge(std::move(finding));
  return merged.list();
}

}  // namespace cuvet
