#pragma once

#include <CLI/App.hpp>

namespace cuvet {

// What a flag takes, as help shows it: "FILE", "text|json", or "" for nothing.
std::string value_name(const CLI::Option& option);

// `cuvet --generate KIND` prints the man page or a shell's completions, and ends as --help does.
void add_generate_flag(CLI::App& app);

}  // namespace cuvet
