// Kernels whose name is there and whose body is not. Source code often compiles a kernel to a
// trap on architectures that lack its instructions, and the module still loads.
#pragma once

#include <string>

#include "coverage/modules.h"
#include "platform/target.h"

namespace cuvet {

struct Stubs {
  size_t kernels = 0;
  std::string commonest;  // The short name that most of them share.
};

// Looks only into cubins that are far smaller than another of their fatbin.
Stubs find_stubs(const Modules& modules, const Target& target);

}  // namespace cuvet
