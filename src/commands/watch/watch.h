// The three ways to watch GPUs: for a while, for as long as a command runs, and for Prometheus.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "commands/watch/http_server.h"
#include "platform/catalog.h"
#include "report/report.h"
#include "telemetry/usage.h"

namespace cuvet::watch {

struct Options {
  std::vector<std::string> devices;
  std::optional<double> interval;  // In seconds.
  std::string csv;
  std::string json_lines;

  uint64_t count = 0;  // Rounds to take, or 0 to go on until a signal.

  std::vector<std::string> command;
  std::optional<double> items;
};

struct Watched {
  std::string driver_version;
  std::vector<Usage> gpus;
  std::vector<Block> last_view;
  bool driver_hung = false;

  // Of a command.
  std::optional<Ending> ending;
  double seconds = 0;
  std::vector<std::string> shared_gpus;
  std::string log_error;
};

// `show`, if set, is given the view after each round. It returns whether anybody still looks.
Watched observe(const Options& options, const std::function<bool(const Report&)>& show);

Watched measure(const Options& options);

// `announce` is told where it listens.
void serve(const Options& options, const Endpoint& endpoint,
           const std::function<void(const Endpoint&)>& announce);

Report watch_report(const Options& options, Watched watched, const Catalog& catalog);

}  // namespace cuvet::watch
