// `cuvet check`: will this software run on those GPUs and drivers?
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "package/inventory.h"
#include "report/report.h"
#include "rules/subject.h"

namespace cuvet {

struct CheckOptions {
  std::vector<Target> targets;
  bool survey = false;  // The targets are every architecture: say what works, and blame nothing.
  bool strict = false;
  bool verify = false;  // The one target is this machine: have its driver confirm the prediction.
  bool list_files = false;
};

struct TargetResult {
  Verdict verdict;
  std::optional<Driver> oldest_driver;  // Worked out only if no driver was given.
  std::vector<Case> cases;
};

// How the driver's answers for one file compare with the prediction.
struct Verification {
  const Binary* binary;
  size_t loaded = 0;
  size_t refused = 0;
  size_t differing = 0;
};

struct CheckResult {
  CheckOptions options;
  Inventories inventories;
  std::deque<Subject> subjects;
  std::vector<TargetResult> targets;  // In the order of options.targets.
  std::vector<Verification> verifications;
  std::vector<Finding> findings;
};

// The result points into itself, so it stays where it was made.
std::shared_ptr<const CheckResult> check(Inventories inventories, CheckOptions options,
                                         const Catalog& catalog);

// One target for each architecture that GPUs were sold with, on each of `drivers` if any.
std::vector<Target> survey_targets(const Catalog& catalog, const std::vector<Driver>& drivers,
                                   JitSettings jit);

Report check_report(const std::shared_ptr<const CheckResult>& result);

}  // namespace cuvet
