#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/collector.h"
#include "report/figures.h"
#include "rules/health/raised_xid.h"
#include "rules/health/rules.h"
#include "rules/health/speed.h"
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
    for (Finding& finding : speed_findings(usage_, gpu_))
      findings_.merge(std::move(finding)).targets = {gpu_};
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
           fmt::format("{} gave no readings{}: {}.", gpu_, how_often(usage_.failures, usage_),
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

  const Usage& usage_;
  std::string gpu_;
  Findings findings_;
};

}  // namespace

std::vector<Finding> usage_findings(const Usage& usage, const Catalog& catalog) {
  return UsageJudge(usage).judge(catalog);
}

}  // namespace cuvet::watch
