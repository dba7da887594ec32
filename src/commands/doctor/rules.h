// The rule that compares the nodes of a fleet.
#pragma once

#include "report/rule.h"

// clang-format off
namespace cuvet::rule {

inline constexpr Rule odd_node{"odd-node", Severity::warning,
    "A node differs from most others with the same GPU.",
    "Its number of GPUs, driver, module flavour, kernel, system or VBIOS is not what more than "
    "half of them have.",
    "Bring it into line, unless that is meant.",
    "1 node differs from the others with that GPU."};

inline constexpr const Rule* doctor_rules[] = {&odd_node};

}  // namespace cuvet::rule
