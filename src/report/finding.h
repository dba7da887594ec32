#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/rule.h"

namespace cuvet {

// A place in source code. Lines and columns count from 1; a column of 0 is not known.
struct SourceLocation {
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;
};

// One cause, however many files and targets share it. Each string is one line of plain text; the
// printers escape it, so names from inputs need no care here.
struct Finding {
  const Rule* rule;
  Severity severity = rule->severity;
  std::vector<std::string> paths;
  std::vector<std::string> targets;
  std::string message;                // What is wrong, and the error that the user would meet.
  std::vector<std::string> evidence;  // Lines that show it.
  std::string fix;
  std::vector<std::string> commands;  // Settings or commands that carry out the fix, as typed.

  std::optional<SourceLocation> location;  // For programs. The message names it too.

  std::string full_message() const;
  std::string full_fix() const;
};

// One `--ignore RULE[:GLOB]`.
struct Ignore {
  const Rule* rule;
  std::string glob;  // Empty for every path.

  static Ignore parse(Rulebook rules, const std::string& text);
};

// Takes ignored paths out of findings, and drops those that have none left.
void drop_ignored(std::vector<Finding>& findings, const std::vector<Ignore>& ignores);

// Errors first. Within a severity the order is kept, and rules give causes before symptoms.
void sort_findings(std::vector<Finding>& findings);

}  // namespace cuvet
