#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/collector.h"
#include "report/figures.h"
#include "rules/health/raised_xid.h"
#include "rules/health/rules.h"
#include "rules/health/usage_report.h"

namespace cuvet::watch {
namespace {

class UsageJudge {
 public:
  explicit UsageJudge(const Usage& usage) : usage_(usage), gpu_("GPU " + usage.gpu.index) {}

  std::vector<Finding> judge(const Catalog& catalog) && {
    check_xids(catalog);
    check_answers();
    check_memory();
    check_slowdowns();
    check_link();
    return findings_.list();
  }

 private:
  // One cause is one finding, so a rule that has spoken only says more.
  Finding& report(const Rule& rule, const std::string& message, const std::string& fix) {
    Finding& finding = findings_.add(rule, rule.severity, "", [&](Finding& made) {
      made.targets = {gpu_};
      made.fix = fix;
    });
    finding.message += finding.message.empty() ? message : " " + message;
    return finding;
  }

  std::string how_often(uint64_t samples) const {
    return fmt::format("in {} of {}", with_commas(samples), counted(usage_.samples, "sample"));
  }

  void check_xids(const Catalog& catalog) {
    bool harmless = true;  // So far, of those that prove no cause.
    for (const auto& [code, count] : usage_.xids) {
      const RaisedXid xid = raised_xid(catalog, static_cast<int>(code));
      Finding& finding =
          report(*xid.rule, fmt::format("{} raised {}.", gpu_, xid.text(count)), xid.action);
      if (xid.rule != &rule::other_xid) continue;
      harmless &= xid.notice;
      finding.severity = harmless ? Severity::note : xid.rule->severity;
    }
  }

  void check_answers() {
    if (usage_.failures == 0) return;
    report(contains(usage_.failure, "GPU is lost") ? rule::gpu_off_bus : rule::gpu_not_answering,
           fmt::format("{} gave no readings {}: {}.", gpu_, how_often(usage_.failures),
                       usage_.failure),
           "run `cuvet doctor`");
  }

  void check_memory() {
    const Spread& errors = usage_.spread(Reading::uncorrected_ecc_errors);
    if (errors.most > 0) {
      const bool fresh = errors.most > errors.first;
      const bool alone = !any_of(
          findings_.all(), [](const Finding& f) { return f.rule == &rule::ecc_uncorrectable; });
      Finding& finding = report(
          rule::ecc_uncorrectable,
          fmt::format(
              "{} has counted {} that ECC could not correct{}.", gpu_,
              errors.most == 1 ? "1 memory error" : whole(errors.most, "memory errors"),
              fresh ? fmt::format(", {} of them in this run", whole(errors.most - errors.first))
                    : ", none of them in this run"),
          "stop its work and reset it; replace it if errors keep coming");
      if (!fresh && alone) finding.severity = Severity::warning;
    }
    if (usage_.spread(Reading::remap_failed).most > 0)
      report(rule::row_remap_failed, gpu_ + " has failed to retire a bad row of memory.",
             "take the GPU out of service");
  }

  void check_slowdowns() {
    if (usage_.overheated > 0) {
      const auto hottest = usage_.spread(Reading::celsius).peak();
      report(
          rule::thermal_throttle,
          fmt::format("Heat held down the clocks of {} {}{}.", gpu_, how_often(usage_.overheated),
                      hottest ? ", at up to " + whole(hottest, "C") : ""),
          "restore its cooling: fans, airflow, dust; until then, lower the power limit");
    }
    for (size_t i = 0; i < usage_.held_by.size(); ++i)
      if (throttle::reasons[i].bit == throttle::power_brake && usage_.held_by[i].samples > 0)
        report(rule::power_brake,
               fmt::format("The machine's power brake held down the clocks of {} {}.", gpu_,
                           how_often(usage_.held_by[i].samples)),
               "check the power supplies, and the BMC's power policy and event log");
    if (usage_.unexplained_slowdowns > 1)
      report(rule::hardware_slowdown,
             fmt::format("The hardware of {} cut its clocks {}.", gpu_,
                         how_often(usage_.unexplained_slowdowns)),
             "check the cooling, the power supply and its cables");
  }

  // A link takes a moment to wake, and is read less often than the load. So the best of a few
  // seconds of load is what counts.
  void check_link() {
    const Spread& generation = usage_.busy_generation;
    const Spread& lanes = usage_.busy_lanes;
    const auto busy = static_cast<double>(std::max(generation.count, lanes.count));
    if (busy < 3 ||
        (usage_.seconds > 0 && usage_.seconds * busy < 3.0 * static_cast<double>(usage_.samples)))
      return;
    const double best_generation = usage_.spread(Reading::max_pcie_generation).most;
    const double best_lanes = usage_.spread(Reading::max_pcie_lanes).most;
    const bool slow = generation.count > 0 && generation.most < best_generation;
    std::vector<std::string> faults;
    if (slow)
      faults.push_back(fmt::format("generation {} of {}", generation.most, best_generation));
    if (lanes.count > 0 && lanes.most < best_lanes)
      faults.push_back(fmt::format("{} of {} lanes", lanes.most, best_lanes));
    if (faults.empty()) return;
    Finding& finding =
        report(rule::pcie_link_degraded,
               fmt::format("Under load, the PCIe link of {} stayed at {}.", gpu_, listed(faults)),
               "reseat the card, remove the riser, and update the board's firmware");
    if (!slow && lanes.most * 2 >= best_lanes) finding.severity = Severity::note;
  }

  const Usage& usage_;
  std::string gpu_;
  Findings findings_;
};

}  // namespace

std::vector<Finding> usage_findings(const Usage& usage, const Catalog& catalog) {
  return UsageJudge(usage).judge(catalog);
}

}  // namespace cuvet::watch
