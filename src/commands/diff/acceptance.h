// Changes that a project has decided to make: the `[[diff.accept]]` tables of cuvet.toml.
#pragma once

#include <string>
#include <vector>

#include "commands/diff/change.h"
#include "text/toml_row.h"

namespace cuvet {

struct Acceptance {
  const Rule* rule;
  std::string subject;  // A name as the report or the binary has it, or a glob.
  std::string library;  // A glob, or empty for all.
  std::string reason;

  bool covers(const Change& change, const Interface& changed) const;
};

std::vector<Acceptance> read_acceptances(const TomlRow& settings, Rulebook rules);

}  // namespace cuvet
