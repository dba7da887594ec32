// Rules of `bench`. It shares those about heat, power and PCIe with `doctor` and `watch`.
#pragma once

#include "report/rule.h"

namespace cuvet::rule {

inline constexpr Rule wrong_result{
    "wrong-result", Severity::error, "The GPU computed a wrong result.",
    "Every kernel of `bench` works on random data, and its output is checked. On an architecture "
    "where that kernel has never been proved, a kernel that is wrong every time may be cuvet's "
    "fault, and then this is a warning.",
    "Take off any overclock, and run `cuvet bench --burn 5`. If it happens again, replace the "
    "card."};

inline constexpr Rule failed_under_load{
    "failed-under-load", Severity::error, "The GPU stopped working while it was measured.",
    "A call of the driver failed, or the GPU gave no answer for a minute. The results until then "
    "are kept.",
    "Run `cuvet doctor`, which reads the cause from the kernel's log."};

inline constexpr Rule below_peak{
    "below-peak", Severity::warning,
    "The GPU is slower than its kind, for no reason that it gives.",
    "The result is below the share of the peak that a healthy GPU reaches at the same clocks. It "
    "is "
    "reported only where the test has been proved on that architecture; elsewhere the verdict is "
    "`unknown`.",
    "Make sure that nothing else uses the GPU, and compare with another card."};

inline constexpr Rule power_limit_lowered{
    "power-limit-lowered", Severity::warning, "A power limit below the default slows the GPU.",
    "Reaching the default limit under a heavy load is normal, and is not reported.",
    "Ask the machine's owner to restore the limit, if the cooling and the supply allow it."};

inline constexpr Rule clocks_held_low{
    "clocks-held-low", Severity::warning, "The GPU's clocks stay low under load.",
    "Neither heat nor power explains it, so they were probably locked or set.",
    "Ask the machine's owner to reset the clocks."};

inline constexpr Rule fewer_sms_than_model{
    "fewer-sms-than-model", Severity::warning, "The GPU has far fewer SMs than its name promises.",
    "It is a share of a GPU, or another card under this name. Peaks are those of the SMs present.",
    "Ask the provider what you are paying for."};

inline constexpr Rule uneven_memory{
    "uneven-memory", Severity::warning, "Some of the GPU's memory is slower than the rest.",
    "A steady region reads at under 90% of the median. Some cards are built with a narrower last "
    "part; on others it means a channel that keeps retrying.",
    "Compare with another card of the model, and look for ECC errors with `cuvet doctor`."};

inline constexpr Rule slower_than_reference{
    "slower-than-reference", Severity::warning, "A GPU is slower than the first run of its model.",
    "The loss is over 10%, and over three times the noise of both runs.",
    "Compare the clocks, temperatures and drivers of the two runs."};

inline constexpr Rule not_proved_here{
    "not-proved-here", Severity::note, "These tests have never been run on this architecture.",
    "Their kernels are compiled for it and their output is checked, but they were not tuned on it. "
    "A low result with no visible cause is therefore `unknown`, not `slow`.",
    "Compare with saved results from another card of the model."};

inline constexpr const Rule* bench_rules[] = {
    &wrong_result,        &failed_under_load,     &below_peak,
    &power_limit_lowered, &clocks_held_low,       &fewer_sms_than_model,
    &uneven_memory,       &slower_than_reference, &not_proved_here};

}  // namespace cuvet::rule
