// Samples in Prometheus's text format, under dcgm-exporter's names where the meaning is the same.
#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "telemetry/usage.h"

namespace cuvet::watch {

// One thread adds samples while another asks for text.
class Metrics {
 public:
  explicit Metrics(double interval);

  void add(const Samples& samples);

  // If the samples have stopped coming, the GPUs are down and have no readings.
  std::string text(std::string_view driver_version,
                   std::chrono::steady_clock::time_point now) const;

 private:
  std::string host_;
  std::chrono::duration<double> stale_after_;

  mutable std::mutex mutex_;
  Samples latest_;
  std::chrono::steady_clock::time_point added_;
  std::vector<Usage> usage_;
  std::vector<unsigned> last_xid_;
};

}  // namespace cuvet::watch
