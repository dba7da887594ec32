// Logs of GPUs over time, from nvidia-smi and from `cuvet watch`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "telemetry/usage.h"
#include "text/rows.h"

namespace cuvet::summary {

constexpr unsigned highest_xid = 999;

class GpuLog {
 public:
  struct Gpu {
    watch::Usage usage;
    uint64_t gaps = 0;
    uint64_t bursts = 0;  // Rows that came far sooner than most.
    uint64_t steps = 0;
    std::optional<double> latest;
    double days = 0;  // In seconds: those that have passed in a log that gives no dates.
  };

  // `interval` gives times to rows that have none.
  explicit GpuLog(std::optional<double> interval) : interval_(interval) {}

  // It completes the sample's index and time.
  void add(watch::Sample& sample);

  const std::vector<Gpu>& gpus() const { return gpus_; }
  bool names_gpus() const { return names_gpus_; }

 private:
  std::optional<double> interval_;
  std::vector<Gpu> gpus_;
  std::map<std::string, size_t, std::less<>> places_;
  bool names_gpus_ = true;
};

void read_watch_lines(TextStream& text, Flaws& flaws, GpuLog& log);

// Throws unless this cuvet reads that version of `watch`'s logs.
void require_log_version(double version);

}  // namespace cuvet::summary
