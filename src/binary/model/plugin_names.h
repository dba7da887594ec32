// The TensorRT plugins that a library declares, read without running it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "binary/elf/elf.h"

namespace cuvet {

// Versions by name. An empty version is one that could not be read. Names of other things are
// among them, and plugins that compute their names are not.
using PluginNames = std::map<std::string, std::set<std::string>>;

PluginNames read_plugin_names(const Elf& elf);

}  // namespace cuvet
