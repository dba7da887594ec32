// Rules of `bench`. It shares those about heat, power and PCIe with `doctor` and `watch`.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule wrong_result{"wrong-result", Severity::error,
    "The GPU computed a wrong result.",
    "`bench` checks each kernel's output on random data. A kernel that is always wrong on an "
    "architecture where it was never proved may be cuvet's fault, and gives a warning.",
    "Take off any overclock, and run `cuvet bench --burn 5`. If it recurs, replace the card.",
    "memory-copy: 3 of 4,096 words are wrong"};

inline constexpr Rule failed_under_load{"failed-under-load", Severity::error,
    "The GPU stopped working while it was measured.",
    "A call of the driver failed, or the GPU gave no answer for a minute. Earlier results stay.",
    "Run `cuvet doctor`, which reads the cause from the kernel's log.",
    "run.json GPU 1: The GPU stopped working while it was measured."};

inline constexpr Rule below_peak{"below-peak", Severity::warning,
    "The GPU is slower than its kind, for no reason that it gives.",
    "The result is below the share of the peak that a healthy GPU reaches at the same clocks. "
    "Where the test has not been proved on that architecture, the verdict is `unknown` instead.",
    "Make sure that nothing else uses the GPU, and compare with another card.",
    "memory-copy: 3,432 GB/s, 71% of the peak; 80% is the least that is normal"};

inline constexpr Rule power_limit_lowered{"power-limit-lowered", Severity::warning,
    "A power limit below the default slows the GPU.",
    "Reaching the default limit under a heavy load is normal, and is not reported.",
    "Ask the machine's owner to restore the limit, if the cooling and the supply allow it.",
    "A power limit below the default slows the GPU. It is 400 W, not 700 W."};

inline constexpr Rule clocks_held_low{"clocks-held-low", Severity::warning,
    "The GPU's clocks stay low under load.",
    "Neither heat nor power explains it, so they were probably locked or set.",
    "Ask the machine's owner to reset the clocks.",
    "fp32: 39.62 TFLOPS, 59% of the peak; 1188 of 1980 MHz"};

inline constexpr Rule fewer_sms_than_model{"fewer-sms-than-model", Severity::warning,
    "The GPU has far fewer SMs than its name promises.",
    "It is a share of a GPU, or another card under this name. Peaks are those of the SMs present.",
    "Ask the provider what you are paying for.",
    "66 SMs, where H200 SXM has 132"};

inline constexpr Rule uneven_memory{"uneven-memory", Severity::warning,
    "Some of the GPU's memory is slower than the rest.",
    "A steady region reads at under 90% of the median. Some cards are built with a narrower last "
    "part; on others it means a channel that keeps retrying.",
    "Compare with another card of the model, and look for ECC errors with `cuvet doctor`.",
    "at 133 GB: 2,338 GB/s, against 4,674"};

inline constexpr Rule slower_than_reference{"slower-than-reference", Severity::warning,
    "A GPU is slower than the first run of its model.",
    "The loss is over 10%, and over three times the noise of both runs.",
    "Compare the clocks, temperatures and drivers of the two runs.",
    "wgmma-fp8: 20% below before.json"};

inline constexpr Rule not_proved_here{"not-proved-here", Severity::note,
    "These tests have never been run on this architecture.",
    "Their kernels are compiled for it and their output is checked, but they were not tuned on it. "
    "A low result with no visible cause is therefore `unknown`, not `slow`.",
    "Compare with saved results from another card of the model.",
    "These tests have never been run on sm_120."};

inline constexpr const Rule* bench_rules[] = {
    &wrong_result, &failed_under_load, &below_peak, &power_limit_lowered, &clocks_held_low,
    &fewer_sms_than_model, &uneven_memory, &slower_than_reference, &not_proved_here};

}  // namespace cuvet::rule
