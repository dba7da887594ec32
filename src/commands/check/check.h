// `cuvet check`: will this software run on those GPUs and drivers?
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "package/inventory.h"
#include "report/report.h"
#include "rules/coverage/subject.h"
#include "rules/loader/assessment.h"

namespace cuvet {

struct CheckOptions {
  std::vector<Target> targets;
  Variables variables;                // Of the target's environment.
  std::optional<uint16_t> processor;  // The target's, as an ELF machine.
  bool survey = false;  // The targets are every architecture: say what works, and blame nothing.
  bool strict = false;
  bool verify = false;  // The one target is this machine: have its driver confirm the prediction.
  bool list_files = false;
  std::vector<std::string> why;  // Libraries whose choice is to be shown.
};

struct TargetResult {
  Verdict verdict;
  std::optional<Driver> oldest_driver;  // Worked out only if no driver was given.
  std::vector<Fit> fits;                // One for each assessment.
  std::vector<Case> cases;              // One for each subject: its GPU code alone.
  std::vector<Verdict> files;           // One for each subject: the loader's faults too.
  std::map<const Component*, Verdict> components;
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
  std::deque<Install> installs;        // One for each inventory,
  std::deque<Assessment> assessments;  // and one of these.
  std::deque<Subject> subjects;
  std::vector<TargetResult> targets;  // In the order of options.targets.
  std::vector<Verification> verifications;
  std::vector<Finding> findings;
};

// The result points into itself, so it stays where it was made.
std::shared_ptr<const CheckResult> check(Inventories inventories, CheckOptions options,
                                         const Catalog& catalog);

Report check_report(const std::shared_ptr<const CheckResult>& result);

}  // namespace cuvet
