#pragma once

#include <string>
#include <vector>

#include "commands/diff/baseline.h"
#include "report/rule.h"

namespace cuvet {

// One difference between two builds of a library. The report gathers them into findings.
struct Change {
  const Rule* rule;
  std::string subject;  // What changed, as the binary names it: a symbol, type, kernel or GPU.
  std::string summary;  // How: "32 to 40 bytes". May be empty.
  Severity severity = rule->severity;
  std::vector<std::string> details;
  std::string reached_by;  // For a type: the shortest way to it from a symbol.
};

using Changes = std::vector<Change>;

// Two exports of which the loader would put the second in place of the first.
struct SymbolPair {
  const Export* before;
  const Export* after;
};

}  // namespace cuvet
