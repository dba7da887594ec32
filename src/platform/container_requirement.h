// The conditions that NVIDIA's container runtime reads from NVIDIA_REQUIRE_* variables.
#pragma once

#include <string_view>

#include "platform/target.h"

namespace cuvet {

// Each under the name of the variable that makes it. CUDA_VERSION alone implies one.
Variables container_requirements(const Variables& variables);

// Spaces part alternatives, and commas the conditions of one, as in
// "cuda>=13.0 brand=tesla,driver>=535,driver<536". A condition that cannot be decided holds.
bool meets_requirement(std::string_view requirement, const Target& target);

}  // namespace cuvet
