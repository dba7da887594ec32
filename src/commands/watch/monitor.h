// Samples on a thread of its own. A call into a sick driver may never return, and that must not
// hold up a scrape, a signal or the end of the user's command.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <memory>
#include <string>

#include "base/file.h"
#include "telemetry/sampler.h"

namespace cuvet::watch {

using Seconds = std::chrono::duration<double>;

class Monitor {
 public:
  // Is given each round of samples, one at a time. It returns whether it wants more.
  using Consumer = std::function<bool(const Samples&)>;

  // Opens the driver, but takes no sample yet.
  explicit Monitor(const SamplerOptions& options);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  const std::string& driver_version() const;

  // The first round is consumed before this returns.
  void start(Seconds interval, Consumer consume);

  // Readable once the consumer has had enough, or has thrown.
  int done_descriptor() const;

  // Takes a last round, and throws what the consumer threw. The consumer is never called after
  // this. False if the driver did not answer in time.
  bool finish();

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

// While it lives, SIGINT, SIGTERM and SIGHUP do not end the process, but make a descriptor
// readable.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  int descriptor() const { return caught_.get(); }

 private:
  sigset_t signals_{};
  Descriptor caught_;
};

}  // namespace cuvet::watch
