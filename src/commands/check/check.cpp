#include "commands/check/check.h"

#include "base/lists.h"
#include "base/parallel.h"
#include "commands/check/verify.h"
#include "rules/coverage_findings.h"
#include "rules/input_findings.h"
#include "rules/target_findings.h"

namespace cuvet {
namespace {

std::vector<Case> judge_all(const CheckResult& result, const Target& target,
                            const Catalog& catalog) {
  std::vector<Case> cases(result.subjects.size());
  parallel_for(cases.size(), [&](size_t i) {
    const Subject& subject = result.subjects[i];
    cases[i] = {&subject, &target, judge(subject.modules, target, catalog, result.options.strict)};
  });
  return cases;
}

Verdict verdict_of(const Target& target, const std::vector<Case>& cases) {
  if (!target.driver.supports(target.gpu)) return Verdict::unsupported;
  return overall_verdict(cases);
}

TargetResult judge_target(const CheckResult& result, const Target& target, const Catalog& catalog) {
  TargetResult judged{.cases = judge_all(result, target, catalog)};
  judged.verdict = verdict_of(target, judged.cases);
  if (target.driver_assumed)
    judged.oldest_driver = oldest_good_driver(catalog, target, [&](const Target& other) {
      return verdict_of(other, judge_all(result, other, catalog));
    });
  return judged;
}

std::vector<Finding> explain_verdicts(const CheckResult& result, const Catalog& catalog) {
  std::vector<Case> cases;
  for (const TargetResult& target : result.targets) append(cases, target.cases);

  std::vector<Finding> findings = input_findings(result.inventories);
  if (!result.options.survey) {
    append(findings, target_findings(result.options.targets, catalog));
    append(findings, coverage_faults(cases, catalog));
    append(findings, coverage_notes(cases, catalog));
  }
  append(findings, forward_ptx_notes(cases));
  return findings;
}

}  // namespace

std::shared_ptr<const CheckResult> check(Inventories inventories, CheckOptions options,
                                         const Catalog& catalog) {
  const auto result = std::make_shared<CheckResult>(std::move(options), std::move(inventories));
  for (const Binary* binary : all_binaries(result->inventories))
    result->subjects.emplace_back(*binary, catalog);
  for (const Target& target : result->options.targets)
    result->targets.push_back(judge_target(*result, target, catalog));
  result->findings = explain_verdicts(*result, catalog);
  if (result->options.verify) verify_with_driver(*result, catalog);
  return result;
}

std::vector<Target> survey_targets(const Catalog& catalog, const std::vector<Driver>& drivers,
                                   JitSettings jit) {
  std::vector<Gpu> gpus;
  for (const Architecture& architecture : catalog.architectures())
    if (any_of(catalog.models(), [&](const GpuModel& m) { return m.arch == architecture.arch; }))
      gpus.push_back(gpu_of(catalog, architecture.arch));
  return make_targets(catalog, gpus, drivers, jit);
}

}  // namespace cuvet
