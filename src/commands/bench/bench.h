// `bench`: is this GPU as fast as it should be?
#pragma once

#include <string>
#include <vector>

#include "commands/bench/verdicts.h"
#include "report/report.h"

namespace cuvet {

// Judges the runs of one file, or of this machine if `path` is empty, and names them.
std::vector<JudgedRun> judge_runs(std::vector<BenchRun> runs, const std::string& path,
                                  const Catalog& catalog);

// One run is shown in full, and several side by side. Without `plots`, only a page has the curves.
Report bench_report(std::vector<JudgedRun> runs, bool plots);

// bench_findings.cpp. The reference is the first run of its model, which may be the run itself.
std::vector<Finding> bench_findings(const JudgedRun& judged, const JudgedRun& reference);

// bench_tables.cpp
std::string figure_text(double value);  // About four digits: "3,127", "66.21".
std::string device_text(const JudgedRun& judged);
std::vector<Block> run_in_full(const JudgedRun& judged);
std::vector<Block> runs_side_by_side(const std::vector<JudgedRun>& runs);
Table burn_table(const std::vector<JudgedRun>& runs);

// bench_plots.cpp
std::vector<Block> sweep_plots(const std::vector<JudgedRun>& runs);
std::vector<Block> burn_plots(const std::vector<JudgedRun>& runs);

}  // namespace cuvet
