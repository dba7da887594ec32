// Holds each measurement against its peak.
//
// Two things can be wrong. The clocks can be low, and the GPU mostly says why. Or the work per
// clock can be low, which on a healthy GPU is nearly constant: that is how a floor can be set close
// to the peak without alarms about cards that merely run into their power limit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/plan.h"
#include "platform/gpu.h"
#include "report/rule.h"
#include "rules/health/raised_xid.h"

namespace cuvet {

enum class BenchVerdict { ok, measured, skipped, unknown, slow, wrong };

std::string_view to_string(BenchVerdict verdict);

struct Judged {
  Measurement measurement;
  const BenchTest* test = nullptr;
  bool proved = false;         // The test has been run on this architecture.
  std::optional<double> peak;  // At the rated clock, or at the observed one if that is higher.
  std::optional<double> share_at_clock;
  BenchVerdict verdict = BenchVerdict::measured;
  const Rule* rule = nullptr;  // The cause of `slow`.
  std::string cause;

  std::optional<double> share() const;
  std::optional<double> per_joule() const;
};

struct JudgedRun {
  std::string label;
  std::string path;  // Empty if it has just been measured.
  BenchRun run;
  Gpu gpu;
  std::vector<Judged> results;  // Tests that this release does not know are left out.
  std::vector<RaisedXid> xids;
  std::optional<double> price;

  const Judged* result(std::string_view id) const;
  const Sweep* sweep(std::string_view id) const;
};

bool proved_on(const BenchDevice& device);

// The rule for what holds the clocks down, other than the default power limit. Null if nothing
// does.
const Rule* hindrance(const BenchDevice& device, const Conditions& conditions);

JudgedRun judge_run(BenchRun run, std::string path, const Catalog& catalog);

}  // namespace cuvet
