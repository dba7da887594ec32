// Rules about a GPU over time. Those that `doctor` shares are with the rules about hosts.
#pragma once

#include "report/rule.h"

namespace cuvet::rule {

inline constexpr Rule gpu_not_answering{
    "gpu-not-answering", Severity::error, "The driver stopped answering for a GPU.",
    "NVML gave an error for every reading, or did not return. The figures cover only the time in "
    "which it answered.",
    "Run `cuvet doctor`, which reads the cause from the kernel's log."};

inline constexpr Rule hardware_slowdown{
    "hardware-slowdown", Severity::warning,
    "The GPU's hardware cut its clocks, and did not say whether for heat or power.",
    "This halves the clocks or worse. It can show for a moment as the clocks change, so a single "
    "sample is not reported.",
    "Check the cooling, the power supply and its cables."};

inline constexpr Rule gpu_shared{
    "gpu-shared", Severity::note, "Other programs were using a GPU while a command was measured.",
    "Energy, power, memory and utilisation are those of the whole GPU. The driver does not divide "
    "them between programs.",
    "Measure on an idle GPU, and name it with `--device`."};

inline constexpr Rule log_cut_short{"log-cut-short", Severity::warning,
                                    "The log of samples could not be written to its end.",
                                    "The command was left to run, and the report covers all of it.",
                                    "Make room on the disk, or write the log elsewhere."};

inline constexpr const Rule* watch_rules[] = {&gpu_not_answering, &hardware_slowdown, &gpu_shared,
                                              &log_cut_short};

}  // namespace cuvet::rule
