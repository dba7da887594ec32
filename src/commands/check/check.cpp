#include "commands/check/check.h"

#include "base/lists.h"
#include "base/parallel.h"
#include "base/prose.h"
#include "commands/check/verify.h"
#include "rules/coverage/coverage_findings.h"
#include "rules/coverage/target_findings.h"
#include "rules/input/input_findings.h"
#include "rules/input/rules.h"

namespace cuvet {
namespace {

// A library counts if something loads it. Files that nothing could load, such as cubins and
// objects, count unless they are an environment's stock.
void add_subjects(CheckResult& result, size_t index, const Catalog& catalog) {
  const Assessment& assessment = result.assessments[index];
  const std::set<const Binary*> reached(assessment.reached().begin(), assessment.reached().end());
  const bool environment = assessment.install().is_environment();
  const bool is_package = !assessment.install().input().is_whole_system();
  const auto add = [&](const Binary* binary) {
    const Format format = binary->contents.format;
    const bool loadable = format == Format::shared_library || format == Format::executable;
    Subject& subject = result.subjects.emplace_back(*binary, catalog);
    subject.input = index;
    // A file too damaged to read may have been an entry point.
    const bool lost_entry = binary->problem && (is_package || has_module_name(binary->path));
    subject.reached = reached.contains(binary) || binary->named || lost_entry ||
                      (!environment && (!loadable || !binary->contents.linkage.is_dynamic));
    subject.counts = subject.counts && subject.reached;
  };
  const std::vector<const Binary*>& scanned = result.inventories[index]->binaries();
  for (const Binary* binary : scanned) add(binary);
  for (const Binary* binary : assessment.reached())
    if (binary->names.empty() &&
        (!binary->contents.fatbins.empty() || binary->contents.runtime || binary->problem))
      add(binary);
}

void apply(const Faults& faults, const CheckResult& result, TargetResult& judged) {
  for (const Fault& fault : faults.all()) {
    const Verdict verdict = fault.verdict();
    if (verdict == Verdict::no_gpu_code) continue;
    const auto worsen = [&](Verdict& so_far) { so_far = std::max(so_far, verdict); };
    worsen(judged.verdict);
    if (fault.component != nullptr) worsen(judged.components[fault.component]);
    for (size_t i = 0; i < result.subjects.size(); ++i)
      if (fault.files.contains(&result.subjects[i].binary)) worsen(judged.files[i]);
  }
}

TargetResult judge_target(const CheckResult& result, const Target& target, const Catalog& catalog) {
  const CheckOptions& options = result.options;
  TargetResult judged{.cases = std::vector<Case>(result.subjects.size())};
  const bool supported = target.driver.supports(target.gpu);
  std::vector<Target> met;  // By each input's code.
  for (const Assessment& assessment : result.assessments) {
    judged.fits.push_back(supported ? assessment.fit(target, options.processor)
                                    : Fit{target.driver});
    met.push_back(target.with(judged.fits.back().driver));
    const JitSettings own = JitSettings::from(assessment.install().system().variables());
    met.back().jit = {own.forced || target.jit.forced, own.disabled || target.jit.disabled};
  }
  parallel_for(judged.cases.size(), [&](size_t i) {
    const Subject& subject = result.subjects[i];
    const Scrutiny scrutiny = options.strict ? Scrutiny::strict : subject.scrutiny();
    judged.cases[i] = {&subject, &target,
                       judge(subject.modules, met[subject.input], catalog, scrutiny)};
  });
  judged.verdict = supported ? overall_verdict(judged.cases) : Verdict::unsupported;
  judged.files = map_to(judged.cases, [](const Case& one) { return one.coverage.verdict; });
  if (!supported) return judged;

  for (size_t i = 0; i < result.assessments.size(); ++i) {
    if (!result.installs[i].input().damaged.empty()) judged.verdict = Verdict::fails;
    // A survey says what the code supports, even where this machine lacks its libraries.
    if (!options.survey) apply(result.assessments[i].faults(), result, judged);
    apply(judged.fits[i].faults, result, judged);
  }
  for (size_t i = 0; i < result.subjects.size(); ++i) {
    const Subject& subject = result.subjects[i];
    if (subject.component == nullptr || !subject.reached) continue;
    Verdict& verdict = judged.components[subject.component];
    verdict = std::max(verdict, judged.files[i]);
  }
  return judged;
}

// The same fault on several targets is one finding.
std::vector<Finding> install_findings(const CheckResult& result) {
  Findings findings;
  const auto add = [&](const Faults& faults, const std::vector<Target>& targets) {
    for (const Fault& fault : faults.all()) {
      Finding& same = findings.merge(fault.finding, joined(fault.finding.paths, "\n"));
      for (const std::string& line : fault.finding.evidence) add_once(same.evidence, line);
      for (const Target& target : targets)
        if (!result.options.survey && target.driver.supports(target.gpu))
          add_once(same.targets, target.label());
    }
  };
  for (size_t i = 0; i < result.assessments.size(); ++i) {
    for (size_t t = 0; t < result.targets.size() && !result.options.survey; ++t)
      add(result.targets[t].fits[i].faults, {result.options.targets[t]});
    add(result.assessments[i].faults(), result.options.targets);
  }
  return findings.list();
}

// Symbols and function counts are read late, and a file that lacks them then is not blamed.
void add_shrunken_files(CheckResult& result) {
  for (const Binary* binary : all_binaries(result.inventories))
    if (const auto now = binary->tree->node(binary->real_path);
        !binary->problem && (!now || now->size < binary->size))
      result.findings.push_back(
          {.rule = &rule::damaged_file,
           .paths = {binary->path},
           .message = "It shrank or vanished while it was read, so its verdict may be wrong.",
           .fix = "check again once nothing is writing to it"});
}

std::vector<Finding> explain_verdicts(const CheckResult& result, const Catalog& catalog) {
  std::vector<Case> cases;
  for (const TargetResult& target : result.targets) append(cases, target.cases);
  std::vector<const Binary*> counting;
  for (const Subject& subject : result.subjects)
    if (subject.counts) counting.push_back(&subject.binary);

  std::vector<Finding> findings = input_findings(result.inventories, counting);
  if (!result.options.survey) append(findings, target_findings(result.options.targets, catalog));
  append(findings, install_findings(result));
  if (!result.options.survey) {
    append(findings, coverage_faults(cases, catalog));
    append(findings, coverage_notes(cases, catalog));
  }
  append(findings, forward_ptx_notes(cases));
  if (const auto& targets = result.options.targets; !targets.empty() && targets[0].nodes)
    append(findings, left_out_findings(*targets[0].nodes));
  return findings;
}

}  // namespace

std::shared_ptr<const CheckResult> check(Inventories inventories, CheckOptions options,
                                         const Catalog& catalog) {
  const auto result =
      std::make_shared<CheckResult>(CheckResult{std::move(options), std::move(inventories)});
  for (const auto& inventory : result->inventories) {
    result->installs.emplace_back(*inventory, result->options.variables, catalog);
    result->assessments.emplace_back(result->installs.back(), catalog);
    add_subjects(*result, result->installs.size() - 1, catalog);
  }

  const std::vector<Target>& targets = result->options.targets;
  result->targets.resize(targets.size());
  parallel_for(targets.size(), [&](size_t i) {
    result->targets[i] = judge_target(*result, targets[i], catalog);
    if (targets[i].driver_assumed)
      result->targets[i].oldest_driver = oldest_good_driver(
          catalog, targets[i],
          [&](const Target& other) { return judge_target(*result, other, catalog).verdict; });
  });
  result->findings = explain_verdicts(*result, catalog);
  add_shrunken_files(*result);
  if (result->options.verify) verify_with_driver(*result, catalog);
  return result;
}

}  // namespace cuvet
