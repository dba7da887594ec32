#include <atomic>
#include <map>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/prose.h"
#include "base/text.h"
#include "coverage/stubs.h"
#include "rules/coverage/coverage_findings.h"
#include "rules/coverage/fixes.h"
#include "rules/coverage/rules.h"

namespace cuvet {
namespace {

bool loads(const Case& one) {
  const Verdict verdict = one.coverage.verdict;
  return one.strength != Strength::absent &&
         (verdict == Verdict::runs || verdict == Verdict::jit || verdict == Verdict::degraded);
}

bool defines_functions(const Outcome& outcome) { return outcome.group->has_functions(); }

size_t count_fatbins(const std::vector<Outcome>& outcomes) {
  size_t count = 0;
  for (const Outcome& outcome : outcomes) count += outcome.group->fatbins().size();
  return count;
}

// "780 for sm_100 (gemm_kernel), 60 for sm_103 (...)"
std::string describe_specialised(std::vector<Outcome> outcomes) {
  constexpr size_t most_sets = 2;
  sort_by(outcomes, [](const Outcome& o) { return ~o.group->fatbins().size(); });
  std::vector<std::string> sets;
  for (const Outcome& outcome : outcomes) {
    const ModuleGroup& group = *outcome.group;
    if (sets.size() == most_sets) return joined(sets, ", ") + " and more";
    if (!group.has_functions()) continue;
    sets.push_back(fmt::format(
        "{} for {} ({})", with_commas(group.fatbins().size()),
        group.cubins().empty() ? to_string(group.ptx(), "compute_") : to_string(group.cubins()),
        shortened(short_name(group.sample_name()), 40)));
  }
  return joined(sets, ", ");
}

// ", with 31% of the functions". Counting means unpacking, which a vendor's library is not worth.
std::string share_of_functions(const Case& one) {
  if (one.subject->prebuilt()) return "";
  std::set<const ModuleGroup*> specialised;
  for (const Outcome& outcome : one.coverage.specialised) specialised.insert(outcome.group);
  size_t unusable = 0;
  size_t all = 0;
  for (const ModuleGroup& group : one.subject->modules.registered()) {
    std::atomic<size_t> count = 0;
    parallel_for(group.fatbins().size(), [&](size_t i) { count += group.count_functions(i); });
    all += count;
    if (specialised.contains(&group)) unusable += count;
  }
  return fmt::format(", with {:.0f}% of the functions", 100.0 * unusable / all);
}

std::optional<Finding> stub_kernels(const std::vector<Case>& cases) {
  std::set<std::pair<const Subject*, Arch>> seen;
  const auto candidates = note_group(cases, [&](const Case& one) {
    return one.subject->counts && !one.subject->prebuilt() && !one.subject->skimmed && loads(one) &&
           seen.emplace(one.subject, one.target->gpu.arch).second;
  });
  if (!candidates) return std::nullopt;
  std::map<const Case*, Stubs> stubs;
  for (const Case* one : candidates->cases) stubs[one];
  parallel_for(stubs.size(), [&](size_t i) {
    const Case* one = candidates->cases[i];
    stubs.at(one) = find_stubs(one->subject->modules, *one->target);
  });
  CaseGroup group{Severity::note, filtered(candidates->cases, [&](const Case* one) {
                    return stubs[one].kernels > 0;
                  })};
  if (group.cases.empty()) return std::nullopt;
  sort_by(group.cases, [&](const Case* one) { return ~stubs[one].kernels; });

  Finding finding = group.start(rule::stub_kernels);
  finding.message =
      fmt::format("{} kernels that are empty shells on {}, and have a body only for other GPUs.",
                  group.who("has", "have"), group.gpu_names());
  finding.evidence = group.per_file([&](const Case& one) {
    return fmt::format("on {}, {}, such as {}", one.target->gpu.arch,
                       counted(stubs[&one].kernels, "kernel"),
                       shortened(stubs[&one].commonest, 60));
  });
  finding.fix =
      "none is needed if host code checks the GPU before it launches them, as PyTorch does";
  return finding;
}

Finding unusable_modules(const CaseGroup& group) {
  Finding finding = group.start(rule::unusable_modules);
  finding.message =
      fmt::format("{} modules for other GPUs, which do no harm unless host code launches them.",
                  group.who("has", "have"));
  finding.evidence = group.per_file([](const Case& one) {
    return fmt::format(
        "on {}, {} not load{}: {}", one.target->gpu.arch,
        counted(count_fatbins(one.coverage.specialised), "fatbin does", "fatbins do"),
        share_of_functions(one), describe_specialised(one.coverage.specialised));
  });
  finding.fix = "none is needed for a vendor's library; check your own builds with --strict";
  return finding;
}

bool lacks_forward_ptx(const Subject& subject) {
  const auto is_plain = [](Arch arch) { return arch.variant == Arch::Variant::plain; };
  const auto& core = subject.modules.core();
  return subject.counts && !subject.binary.contents.slimmed &&
         subject.binary.contents.format != Format::cubin && !core.empty() &&
         !any_of(core, [&](const ModuleGroup* group) { return any_of(group->ptx(), is_plain); });
}

}  // namespace

Finding needs_jit_note(CaseGroup group, const Catalog& catalog) {
  sort_by(group.cases, [](const Case* one) { return ~one->coverage.jit_bytes(); });
  Finding finding = group.start(rule::needs_jit);
  finding.message = fmt::format("{} on PTX for {}, which the driver compiles on first use.",
                                group.who("relies", "rely"), group.gpu_names());
  finding.evidence = group.per_file([](const Case& one) {
    std::set<Arch> targets;
    for (const Outcome& outcome : one.coverage.compiled)
      targets.insert(outcome.selection.image->arch);
    return fmt::format("{} of {} PTX in {}", size_text(one.coverage.jit_bytes()),
                       to_string(targets, "compute_"),
                       counted(count_fatbins(one.coverage.compiled), "module"));
  });
  advise_native_code(finding, group, catalog);
  return finding;
}

std::vector<Finding> coverage_notes(const std::vector<Case>& cases, const Catalog& catalog) {
  std::vector<Finding> findings;
  const auto compiles = [](const Case& one) {
    const Coverage& coverage = one.coverage;
    // A library that picks its own code may never pick the PTX.
    const bool picked = coverage.verdict == Verdict::jit || !one.subject->modules.core().empty();
    return loads(one) && one.subject->reached && picked &&
           any_of(coverage.compiled, defines_functions);
  };
  for (const bool prebuilt : {false, true})
    if (const auto group = note_group(
            cases, [&](const Case& c) { return c.subject->prebuilt() == prebuilt && compiles(c); }))
      findings.push_back(needs_jit_note(*group, catalog));
  if (auto finding = stub_kernels(cases)) findings.push_back(*std::move(finding));

  const auto has_specialised = [](const Case& one) {
    return one.subject->counts && !one.subject->skimmed && loads(one) &&
           any_of(one.coverage.specialised, defines_functions);
  };
  if (const auto group = note_group(cases, has_specialised))
    findings.push_back(unusable_modules(*group));
  return findings;
}

std::vector<Finding> forward_ptx_notes(const std::vector<Case>& cases) {
  const auto group =
      note_group(cases, [](const Case& one) { return lacks_forward_ptx(*one.subject); });
  if (!group) return {};
  Finding finding = group->start(rule::no_forward_ptx);
  finding.targets.clear();
  finding.message = fmt::format(
      "{} no PTX for a plain target, so the main code will not run on a later generation of GPUs.",
      group->who("has", "have"));
  finding.fix = "install a newer release before moving to such a GPU";

  const std::vector<const Subject*> files = group->subjects();
  const auto* built = first_where(
      files, [](const Subject* s) { return s->component == nullptr && s->installed == nullptr; });
  if (built == nullptr) return {finding};
  BuildPlan plan = existing_build((*built)->modules);
  const std::set<Arch>& targets = plan.cubins.empty() ? plan.ptx : plan.cubins;
  if (targets.empty()) return {};
  const BuildPlan added{.ptx = {targets.rbegin()->plain()}};
  plan.ptx.insert(*added.ptx.begin());
  finding.fix = "add " + added.nvcc_flags();
  finding.commands = plan.settings();
  return {finding};
}

}  // namespace cuvet
