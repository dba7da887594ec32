// Says what GPUs did over a run. `summarize` says the same of logs.
#pragma once

#include <string>
#include <vector>

#include "platform/catalog.h"
#include "report/report.h"
#include "telemetry/usage.h"

namespace cuvet::watch {

struct UsageRow {
  std::string source;  // The log, where there are several.
  const Usage* usage;
};

std::vector<Block> usage_tables(const std::vector<UsageRow>& rows);

// A series for each row. Nothing if none has that reading twice.
std::optional<Plot> usage_plot(const std::vector<UsageRow>& rows, Reading reading);

Json usage_json(const Usage& usage);

// Heat, brakes, Xids, memory errors, a slow link, a lost GPU.
std::vector<Finding> usage_findings(const Usage& usage, const Catalog& catalog);

}  // namespace cuvet::watch
