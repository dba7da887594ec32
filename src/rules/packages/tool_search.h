// Where packages look for the tools that they compile with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loader/install.h"

namespace cuvet {

struct ToolCopy {
  std::string path;
  std::optional<Version> release;  // Of CUDA.
};

// "a C compiler", "nvcc"
std::string_view tool_name(Tool tool);

// The copies that the package would find, the one that it prefers first. Nothing if that depends on
// a system that is not part of the check.
std::optional<std::vector<ToolCopy>> find_tool(const Install& install, const GpuPackage& package,
                                               Tool tool);

}  // namespace cuvet
