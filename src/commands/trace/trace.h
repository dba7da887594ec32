// `cuvet trace`: runs a command under the recorder (src/recorder/), and explains what happened.
#pragma once

#include <string>
#include <vector>

#include "commands/trace/saved_trace.h"
#include "report/report.h"

namespace cuvet {

struct TraceOptions {
  std::vector<std::string> command;
  std::string timing = "sampled";  // Or "all", or "off".
  std::string cupti;
  std::string save;
  std::string timeline;
};

struct Recording {
  Trace trace;
  std::vector<Finding> findings;  // Files that could not be written.
};

Recording record(const TraceOptions& options, const Catalog& catalog);

// Calls that failed, and handles that were used after their end, in order. Without `all`, only the
// first few causes.
std::vector<Finding> call_findings(const Trace& trace, const Catalog& catalog, bool all);

// Leaks, compilation, libraries, and gaps in the record.
std::vector<Finding> process_findings(const Trace& trace, const Catalog& catalog);

// Without `all`, the tables stop after their first rows.
Report trace_report(Trace recorded, const Catalog& catalog, bool all);

}  // namespace cuvet
