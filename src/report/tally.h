#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/lists.h"
#include "base/prose.h"
#include "report/report.h"

namespace cuvet {

struct SeverityCount {
  Severity severity;
  std::string text;  // "2 errors"
};

// The severities that occur, errors first.
inline std::vector<SeverityCount> count_severities(const std::vector<Finding>& findings) {
  std::vector<SeverityCount> counts;
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note})
    if (const auto count = std::ranges::count(findings, severity, &Finding::severity))
      counts.push_back({severity, counted(count, to_string(severity))});
  return counts;
}

inline std::vector<Finding> shown_findings(const Report& report) {
  return filtered(report.findings, [&](const Finding& finding) {
    return !report.notes_on_request || finding.severity != Severity::note;
  });
}

}  // namespace cuvet
