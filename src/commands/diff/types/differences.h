#pragma once

#include <string>
#include <vector>

#include "base/lists.h"
#include "commands/diff/change.h"

namespace cuvet {

// Gathers the lines of one change, gravest first.
class Differences {
 public:
  template <class... Args>
  void add(Severity severity, fmt::format_string<Args...> format, Args&&... args) {
    lines_.emplace_back(severity, fmt::format(format, std::forward<Args>(args)...));
  }

  Severity worst() const {
    return lines_.empty() ? Severity::note : std::ranges::max(lines_).first;
  }

  Change as_change(const Rule& rule) {
    sort_by(lines_, [](const Line& line) { return -static_cast<int>(line.first); });
    return {.rule = worst() == Severity::note ? &rule::type_extended : &rule,
            .severity = worst(),
            .details = map_to(lines_, &Line::second)};
  }

 private:
  using Line = std::pair<Severity, std::string>;
  std::vector<Line> lines_;
};

}  // namespace cuvet
