// The rule of `watch --log`.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule log_cut_short{"log-cut-short", Severity::warning,
    "The log of samples could not be written to its end.",
    "The command was left to run, and the report covers all of it.",
    "Make room on the disk, or write the log elsewhere.",
    "The log stops early: gpu.csv: No space left on device."};

inline constexpr const Rule* watch_rules[] = {&log_cut_short};

}  // namespace cuvet::rule
