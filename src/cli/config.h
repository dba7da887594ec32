// Defaults from cuvet.toml, or from [tool.cuvet] in pyproject.toml.
//
// A key is the long name of a flag. At the top it serves every command that has that flag, and in
// a table such as [check] that command alone. The command line wins.
#pragma once

#include <vector>

#include "cli/command.h"

namespace cuvet {

// Uses session.config_file, or else the nearest file in the working folder or above it.
void apply_config(Session& session, const Command& chosen, const std::vector<Command>& all);

}  // namespace cuvet
