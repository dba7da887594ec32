#include "commands/diff/environment/matrix.h"

#include "base/lists.h"
#include "base/parallel.h"
#include "commands/diff/compare_gpu.h"
#include "commands/diff/rules.h"

namespace cuvet {
namespace {

int oldest_branch(const TargetResult& judged) {
  return judged.oldest_driver ? judged.oldest_driver->branch : 0;
}

// The same GPU with the newest driver, for which `check` works out the oldest that would do.
const TargetResult& on_newest_driver(const CheckResult& result, const Gpu& gpu) {
  const std::vector<Target>& targets = result.options.targets;
  const Target* found =
      first_where(targets, [&](const Target& t) { return t.driver_assumed && t.gpu == gpu; });
  return result.targets[found - targets.data()];
}

}  // namespace

bool MatrixCell::changed() const {
  return before->verdict != after->verdict || oldest_branch(*before) != oldest_branch(*after);
}

Matrix::Matrix(const Inventories& before, const Inventories& after,
               const std::vector<Target>& targets, const Catalog& catalog) {
  CheckOptions options{.targets = targets};
  if (!all_of(targets, &Target::driver_assumed))
    append(options.targets, make_targets(catalog, gpus_of(targets), {}));
  parallel_for(2, [&](size_t i) { sides_[i] = check(i == 0 ? before : after, options, catalog); });
  for (size_t i = 0; i < targets.size(); ++i)
    cells_.push_back(
        {&sides_[1]->options.targets[i], &sides_[0]->targets[i], &sides_[1]->targets[i]});
}

Changes Matrix::changes() const {
  Changes changes;
  for (const MatrixCell& cell : cells_) {
    const Target& target = *cell.target;
    const auto add = [&](const Rule* rule, const std::string& summary, Severity severity) {
      const std::string arch = to_string(target.gpu.arch);
      if (!any_of(changes,
                  [&](const Change& c) { return c.subject == arch && c.summary == summary; }))
        changes.push_back({rule, arch, summary, severity});
    };
    const std::string_view old = to_string(cell.before->verdict);
    const std::string_view now = to_string(cell.after->verdict);
    std::string step = fmt::format("{} to {}", old, now);
    if (!target.driver_assumed) step += " on driver " + target.driver.name;

    const Rule* rule = support_change(old, now);
    const TargetResult& newest = on_newest_driver(after(), target.gpu);
    const int needed = oldest_branch(newest);
    if (rule == &rule::gpu_lost && needed > target.driver.branch &&
        support_change(old, to_string(newest.verdict)) != &rule::gpu_lost) {
      rule = &rule::driver_raised;
      step += fmt::format("; it needs {}", needed);
    }
    if (rule != nullptr) add(rule, step, rule->severity);
    if (old != now && cell.after->verdict == Verdict::unknown)
      add(&rule::not_compared, step, Severity::warning);
    if (const int was = oldest_branch(*cell.before); was != 0 && was < needed)
      add(&rule::driver_raised, fmt::format("driver {} to {}", was, needed), Severity::error);
  }
  return changes;
}

int Matrix::driver_for(const std::vector<std::string>& archs) const {
  int branch = 0;
  for (const MatrixCell& cell : cells_)
    if (has(archs, to_string(cell.target->gpu.arch)))
      branch = std::max(branch, oldest_branch(on_newest_driver(after(), cell.target->gpu)));
  return branch;
}

std::vector<const Finding*> Matrix::new_faults(const std::vector<std::string>& archs) const {
  std::vector<const Finding*> faults;
  for (const Finding& finding : after().findings) {
    const auto is_new_in = [&](const MatrixCell& cell) {
      const std::string label = cell.target->label();
      const auto hits = [&](const Finding& f) {
        return f.targets.empty() || has(f.targets, label);
      };
      const auto was_there = [&](const Finding& f) {
        return f.rule == finding.rule && f.message == finding.message && hits(f);
      };
      return cell.after->verdict != cell.before->verdict &&
             has(archs, to_string(cell.target->gpu.arch)) && hits(finding) &&
             !any_of(before().findings, was_there);
    };
    if (finding.severity != Severity::note && any_of(cells_, is_new_in)) faults.push_back(&finding);
  }
  sort_by(faults, [](const Finding* f) { return f->severity != Severity::error; });
  return faults;
}

}  // namespace cuvet
