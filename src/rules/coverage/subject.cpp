#include "rules/coverage/subject.h"

#include <algorithm>

namespace cuvet {

Subject::Subject(const Binary& file, const Catalog& catalog)
    : binary(file),
      modules(file),
      component(catalog.component_of(
          file.contents.linkage.soname.empty() ? file.path : file.contents.linkage.soname)),
      counts(file.named || file.problem || component == nullptr || !component->optional) {}

Verdict weighed(Verdict verdict, Strength strength) {
  if (strength == Strength::certain || verdict == Verdict::unsupported) return verdict;
  if (strength == Strength::absent) return Verdict::no_gpu_code;
  return verdict == Verdict::jit ? Verdict::runs : std::min(verdict, Verdict::degraded);
}

Verdict overall_verdict(const std::vector<Case>& cases) {
  Verdict worst = Verdict::no_gpu_code;
  Verdict worst_of_rest = Verdict::no_gpu_code;
  for (const Case& one : cases) {
    Verdict& tally = one.subject->counts ? worst : worst_of_rest;
    tally = std::max(tally, one.weight());
  }
  return worst != Verdict::no_gpu_code ? worst : std::min(worst_of_rest, Verdict::runs);
}

std::optional<Driver> oldest_good_driver(const Catalog& catalog, const Target& target,
                                         const std::function<Verdict(const Target&)>& verdict_on) {
  const std::vector<Driver> drivers = drivers_for(catalog, target.gpu);
  const Verdict best = std::max(verdict_on(target.with(drivers.back())), Verdict::jit);
  if (best >= Verdict::fails || best == Verdict::unknown) return std::nullopt;
  return *std::partition_point(drivers.begin(), drivers.end() - 1, [&](const Driver& driver) {
    return verdict_on(target.with(driver)) > best;
  });
}

}  // namespace cuvet
