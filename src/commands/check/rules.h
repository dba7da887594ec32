// The rule of `check --verify`.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule prediction_differs{"prediction-differs", Severity::error,
    "The driver disagreed with the prediction.",
    "`check --verify` had this machine's driver load a fatbin, and the result was not the "
    "predicted one. The driver is right: the code is damaged inside, needs a symbol that is "
    "missing, or cuvet's model lacks a rule.",
    "Look up the driver's error with `cuvet explain NUMBER`, and report the file if it is sound.",
    "The driver differs from the prediction on 2 of 2 fatbins."};

inline constexpr const Rule* check_rules[] = {&prediction_differs};

}  // namespace cuvet::rule
