#include <cmath>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "commands/bench/bench.h"
#include "commands/bench/rules.h"
#include "measure/statistics.h"
#include "report/collector.h"
#include "rules/health/rules.h"

namespace cuvet {
namespace {

constexpr size_t most_bench_evidence = 7;

// One cause on one GPU is one finding.
class RunFindings {
 public:
  explicit RunFindings(const JudgedRun& judged) : judged_(judged), device_(judged.run.device) {}

  std::vector<Finding> find(const JudgedRun& reference) && {
    find_failures();
    find_wrong_results();
    count_sms();
    find_slow_tests();
    find_slow_burn();
    find_uneven_memory();
    if (&reference != &judged_) compare_with(reference);
    note_what_is_unproved();
    std::vector<Finding> findings = findings_.list();
    for (Finding& finding : findings) cut_short(finding.evidence, most_bench_evidence);
    return findings;
  }

 private:
  Finding& finding(const Rule& rule, Severity severity = Severity::warning) {
    Finding& found = findings_.add(rule, rule.severity, "", [&](Finding& made) {
      made.severity = severity;
      describe(made, rule);
    });
    found.severity = std::max(found.severity, severity);
    return found;
  }

  void describe(Finding& finding, const Rule& rule) const {
    finding.targets = {judged_.label};
    finding.message = fmt::format("{}: {}", judged_.label, rule.summary);
    finding.fix = lower_case(rule.remedy.substr(0, 1)) + std::string(rule.remedy.substr(1));
    if (!judged_.path.empty()) finding.paths = {judged_.path};
    if (&rule == &rule::power_limit_lowered)
      finding.message += fmt::format(" It is {:.0f} W, not {:.0f} W.", *device_.power_limit_watts,
                                     *device_.default_power_limit_watts);
    if (&rule == &rule::gpu_shared)
      finding.message = judged_.label + ": Other programs were using the GPU.";
  }

  void find_failures() {
    const BenchRun& run = judged_.run;
    const auto add = [&](const Rule& cause, std::string line) {
      finding(cause, Severity::error).evidence.push_back(std::move(line));
    };
    if (run.new_ecc_errors > 0U)
      add(rule::ecc_uncorrectable, counted(*run.new_ecc_errors, "new uncorrected ECC error"));
    for (const RaisedXid& xid : judged_.xids) {
      const bool someone_elses = xid.rule == &rule::app_gpu_fault && run.failure.empty();
      if (!xid.notice && !someone_elses) add(*xid.rule, xid.text());
    }
    if (!run.failure.empty()) add(rule::failed_under_load, run.failure);
  }

  void find_wrong_results() {
    const auto add = [&](bool certain, std::string_view where, const std::string& what) {
      if (what.empty()) return;
      finding(rule::wrong_result, certain ? Severity::error : Severity::warning)
          .evidence.push_back(fmt::format("{}: {}", where, what));
    };
    // Only the tensor kernels' layouts and rounding differ between architectures.
    for (const Judged& result : judged_.results)
      add(result.proved || result.test->instructions == Instructions::plain, result.test->id,
          result.measurement.wrong);
    for (const Sweep& sweep : judged_.run.sweeps) add(true, sweep.test, sweep.wrong);
    for (const BurnSample& sample : judged_.run.burn)
      add(true, fmt::format("after {:.0f} s", sample.seconds), sample.wrong);
  }

  void count_sms() {
    if (judged_.gpu.model == nullptr || device_.partitioned || device_.integrated) return;
    if (const double promised = judged_.gpu.model->figure("sms").value_or(0);
        device_.sms < 0.85 * promised)
      finding(rule::fewer_sms_than_model)
          .evidence.push_back(
              fmt::format("{} SMs, where {} has {}", device_.sms, judged_.gpu.name, promised));
  }

  void find_slow_tests() {
    for (const Judged& result : judged_.results) {
      if (result.rule == nullptr) continue;
      const auto share = result.share();
      Finding& slow = finding(*result.rule);
      slow.evidence.push_back(fmt::format(
          "{}: {} {}{}; {}", result.test->id, figure_text(result.measurement.value),
          result.test->unit.name, share ? fmt::format(", {:.0f}% of the peak", 100 * *share) : "",
          result.cause));
      if (result.rule == &rule::below_peak && result.test->engine == Engine::pcie)
        slow.fix =
            "run cuvet on the GPU's own NUMA node (`nvidia-smi topo -m` names it), and check that "
            "no other GPU behind its switch is copying";
    }
  }

  // A burn is there to find out whether the cooling and the supply hold, so here those are errors.
  void find_slow_burn() {
    const auto& burn = judged_.run.burn;
    for (const Rule* cause : {&rule::power_brake, &rule::thermal_throttle, &rule::hardware_slowdown,
                              &rule::power_limit_lowered}) {
      const auto hit = filtered(
          burn, [&](const BurnSample& s) { return hindrance(device_, s.conditions) == cause; });
      if (hit.size() < 2 || hit.size() * 20 < burn.size()) continue;
      const double lowest =
          median_of(map_to(hit, [](const BurnSample& s) { return s.rounds_per_second; }));
      const double best =
          std::max_element(burn.begin(), burn.end(), [](const auto& a, const auto& b) {
            return a.rounds_per_second < b.rounds_per_second;
          })->rounds_per_second;
      const bool severe = cause != &rule::power_limit_lowered &&
                          (cause != &rule::thermal_throttle || lowest < 0.9 * best);
      finding(*cause, severe ? Severity::error : Severity::warning)
          .evidence.push_back(fmt::format(
              "from {:.0f} s on, in {} of {} samples, at {:.0f}% of the best speed", hit[0].seconds,
              hit.size(), burn.size(), best > 0 ? 100 * lowest / best : 0));
    }
  }

  void find_uneven_memory() {
    const Sweep* sweep = judged_.sweep("address");
    if (sweep == nullptr || device_.other_processes > 0 || device_.integrated) return;
    const double usual = median_of(map_to(sweep->points, &SweepPoint::value));
    for (const SweepPoint& point : sweep->points)
      if (point.value < 0.9 * usual && point.noise < 0.02)
        finding(rule::uneven_memory)
            .evidence.push_back(fmt::format("at {}: {} GB/s, against {}", size_text(point.x),
                                            figure_text(point.value), figure_text(usual)));
  }

  // Launch times are left out: they are the host's.
  void compare_with(const JudgedRun& reference) {
    for (const BenchTest& test : bench_tests()) {
      const Judged* before = reference.result(test.id);
      const Judged* now = judged_.result(test.id);
      if (before == nullptr || now == nullptr || test.unit.is_time() ||
          now->verdict == BenchVerdict::skipped || now->rule != nullptr ||
          before->measurement.value <= 0)
        continue;
      const double loss = 1 - now->measurement.value / before->measurement.value;
      if (loss > std::max(0.1, 3 * std::hypot(now->measurement.noise, before->measurement.noise)))
        finding(rule::slower_than_reference)
            .evidence.push_back(
                fmt::format("{}: {:.0f}% below {}", test.id, 100 * loss, reference.label));
    }
  }

  void note_what_is_unproved() {
    const auto unproved = filtered(judged_.results, [](const Judged& r) { return !r.proved; });
    if (unproved.empty() && (proved_on(device_) || judged_.run.burn.empty())) return;
    finding(rule::not_proved_here, Severity::note).message = fmt::format(
        "{}: {}", judged_.label,
        proved_on(device_) ? "The copy between GPUs has never been run on two real ones."
        : device_.partitioned
            ? "These tests have never been run on a MIG instance."
            : fmt::format("These tests have never been run on {}.", device_.arch));
  }

  const JudgedRun& judged_;
  const BenchDevice& device_;
  Findings findings_;
};

}  // namespace

std::vector<Finding> bench_findings(const JudgedRun& judged, const JudgedRun& reference) {
  return RunFindings(judged).find(reference);
}

}  // namespace cuvet
