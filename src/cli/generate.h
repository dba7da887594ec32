#pragma once

#include <CLI/App.hpp>

namespace cuvet {

// `cuvet --generate KIND` prints the man page or a shell's completions, and ends as --help does.
void add_generate_flag(CLI::App& app);

}  // namespace cuvet
