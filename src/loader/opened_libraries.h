// The libraries that a startup's files open with dlopen, by data/loading.toml or, for a file that
// has no row there, by the names of CUDA libraries among its strings.
#pragma once

#include "loader/startup.h"

namespace cuvet {

// Adds a step for each library that these objects open, and then for those that such libraries do.
void follow_edges(Startup& startup, std::vector<size_t> openers);

}  // namespace cuvet
