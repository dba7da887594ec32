#include "commands/watch/watch.h"

#include <poll.h>

#include "base/lists.h"
#include "commands/watch/metrics.h"
#include "commands/watch/monitor.h"
#include "commands/watch/view.h"
#include "rules/health/usage_report.h"
#include "telemetry/log.h"

namespace cuvet::watch {
namespace {

class Logs {
 public:
  void open(const Options& options) {
    if (!options.csv.empty()) logs_.emplace_back(LogFormat::csv, options.csv);
    if (!options.json_lines.empty()) logs_.emplace_back(LogFormat::json_lines, options.json_lines);
  }

  bool add(const Samples& samples) {
    bool read = true;
    for (Log& log : logs_) read &= log.add(samples);
    return read;
  }

 private:
  std::vector<Log> logs_;
};

SamplerOptions sampling(const Options& options) {
  const bool measures = !options.command.empty();
  return {
      .devices = options.devices,
      .as_cuda_would = measures,
      .pcie_traffic = !measures,
      .energy_always = !options.csv.empty() || !options.json_lines.empty() || options.count > 0};
}

void add_round(std::vector<Usage>& gpus, const Samples& samples) {
  gpus.resize(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) gpus[i].add(samples[i]);
}

void await_either(int one, int other) {
  pollfd both[] = {{one, POLLIN}, {other, POLLIN}};
  while (::poll(&both[0], 2, -1) < 0 && errno == EINTR) {
  }
}

}  // namespace

// In each of these, what the consumer uses is declared before the monitor, and so outlives it.

Watched observe(const Options& options, const std::function<bool(const Report&)>& show) {
  Watched watched;
  Logs logs;
  View view;
  const auto draw = [&] { return view.blocks(watched.driver_version, watched.gpus); };
  Monitor monitor(sampling(options));
  watched.driver_version = monitor.driver_version();
  logs.open(options);
  std::optional<StopSignals> signals(std::in_place);
  monitor.start(Seconds(options.interval.value_or(1)), [&](const Samples& samples) {
    add_round(watched.gpus, samples);
    view.add(samples);
    return logs.add(samples) && (!show || show({.blocks = draw()})) &&
           watched.gpus[0].samples != options.count;
  });
  await_either(signals->descriptor(), monitor.done_descriptor());
  signals.reset();  // A second Ctrl-C does not wait for the summary.
  watched.driver_hung = !monitor.finish();
  watched.last_view = draw();
  return watched;
}

Watched measure(const Options& options) {
  using Clock = std::chrono::steady_clock;
  Watched watched;
  Logs logs;
  Monitor monitor(sampling(options));
  watched.driver_version = monitor.driver_version();
  logs.open(options);
  monitor.start(Seconds(options.interval.value_or(0.1)), [&](const Samples& samples) {
    for (const Sample& sample : samples)
      if (watched.gpus.empty() && sample.processes &&
          !all_of(*sample.processes, &Process::graphics))
        watched.shared_gpus.push_back(sample.gpu.index);
    add_round(watched.gpus, samples);
    try {
      if (watched.log_error.empty()) logs.add(samples);
    } catch (const Error& error) {
      watched.log_error = error.what();
    }
    return true;
  });
  const Clock::time_point start = Clock::now();
  Supervised child(options.command);
  const Ending ending = child.wait();
  const Seconds taken = Clock::now() - start;
  watched.driver_hung = !monitor.finish();
  watched.ending = ending;
  watched.seconds = taken.count();
  return watched;
}

void serve(const Options& options, const Endpoint& endpoint,
           const std::function<void(const Endpoint&)>& announce) {
  const double interval = options.interval.value_or(1);
  Metrics metrics(interval);
  Logs logs;
  Monitor monitor(sampling(options));
  HttpServer server(endpoint, [&] {
    return metrics.text(monitor.driver_version(), std::chrono::steady_clock::now());
  });
  logs.open(options);
  monitor.start(Seconds(interval), [&](const Samples& samples) {
    metrics.add(samples);
    return logs.add(samples);
  });
  {
    const StopSignals signals;
    announce(server.endpoint());
    server.serve({signals.descriptor(), monitor.done_descriptor()});
  }
  monitor.finish();
}

}  // namespace cuvet::watch
