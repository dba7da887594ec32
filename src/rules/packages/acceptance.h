// Modules that a project does without: the `[[check.accept]]` tables of cuvet.toml.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "platform/target.h"

namespace cuvet {

struct AcceptedModule {
  std::string module;   // A glob for the end of its path, or the name that Python imports it by.
  std::set<Arch> gpus;  // Empty for all.
  std::string reason;

  bool covers(const std::string& path, const Target& target) const;
};

std::vector<AcceptedModule> read_accepted_modules(const TomlRow& settings, const Catalog& catalog);

}  // namespace cuvet
