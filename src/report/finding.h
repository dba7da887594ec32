#pragma once

#include <string>
#include <vector>

#include "report/rule.h"

namespace cuvet {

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

  std::string full_message() const;
  std::string full_fix() const;
};

// One `--ignore RULE[:GLOB]`.
struct Ignore {
  const Rule* rule;
  std::string glob;  // Empty for every path.

  static Ignore parse(const std::string& text);
};

// Takes ignored paths out of findings, and drops those that have none left.
void drop_ignored(std::vector<Finding>& findings, const std::vector<Ignore>& ignores);

// Errors first. Within a severity the order is kept, and rules give causes before symptoms.
void sort_findings(std::vector<Finding>& findings);

}  // namespace cuvet
