#include "commands/watch/monitor.h"

#include <sys/eventfd.h>
#include <sys/signalfd.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace cuvet::watch {
namespace {

// Threads that start meanwhile, the driver's too, are never given a signal.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &former_);
  }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { ::pthread_sigmask(SIG_SETMASK, &former_, nullptr); }

 private:
  sigset_t former_{};
};

}  // namespace

struct Monitor::Shared {
  using Clock = std::chrono::steady_clock;

  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Sampler> sampler;
  Consumer consume;
  Seconds interval{};
  uint64_t rounds = 0;
  bool last_wanted = false;
  bool abandoned = false;
  bool done = false;
  std::exception_ptr error;
  Descriptor done_event{::eventfd(0, EFD_CLOEXEC)};

  void run(const SamplerOptions& options) {
    std::unique_lock lock(mutex);
    try {
      Sampler& opened = sampler.emplace(options);
      changed.notify_all();
      changed.wait(lock, [&] { return consume || abandoned; });
      sample(opened, lock);
    } catch (...) {
      if (!lock) lock.lock();
      error = std::current_exception();
    }
    done = true;
    ::eventfd_write(done_event.get(), 1);
    changed.notify_all();
  }

  void sample(Sampler& from, std::unique_lock<std::mutex>& lock) {
    const auto step = std::chrono::duration_cast<Clock::duration>(interval);
    for (Clock::time_point due = Clock::now(); !abandoned;) {
      const bool last = last_wanted;
      lock.unlock();
      const Samples& samples =
          from.take(last ? Sampler::Refresh::everything : Sampler::Refresh::when_due);
      lock.lock();
      if (abandoned || !consume(samples) || last) return;
      ++rounds;
      changed.notify_all();
      due = std::max(due + step, Clock::now());  // Rounds that were missed are not made up for.
      changed.wait_until(lock, due, [&] { return last_wanted || abandoned; });
    }
  }
};

Monitor::Monitor(const SamplerOptions& options) : shared_(std::make_shared<Shared>()) {
  // NVML stays open: to shut it down could hang, or run into the end of the process.
  static auto* const kept = new std::vector<std::shared_ptr<Shared>>;
  kept->push_back(shared_);
  std::unique_lock lock(shared_->mutex);
  {
    const SignalsHeld held;
    std::thread([shared = shared_, options] { shared->run(options); }).detach();
  }
  shared_->changed.wait(lock, [&] { return shared_->sampler || shared_->done; });
  if (shared_->error) std::rethrow_exception(shared_->error);
}

Monitor::~Monitor() {
  const std::lock_guard lock(shared_->mutex);
  shared_->abandoned = true;
  shared_->changed.notify_all();
}

const std::string& Monitor::driver_version() const {
  return shared_->sampler.value().driver_version();
}

int Monitor::done_descriptor() const { return shared_->done_event.get(); }

void Monitor::start(Seconds interval, Consumer consume) {
  std::unique_lock lock(shared_->mutex);
  shared_->interval = interval;
  shared_->consume = std::move(consume);
  shared_->changed.notify_all();
  shared_->changed.wait(lock, [&] { return shared_->rounds > 0 || shared_->done; });
  if (shared_->error) std::rethrow_exception(shared_->error);
}

bool Monitor::finish() {
  constexpr std::chrono::seconds patience(5);
  std::unique_lock lock(shared_->mutex);
  shared_->last_wanted = true;
  shared_->changed.notify_all();
  const bool answered = shared_->changed.wait_for(lock, patience, [&] { return shared_->done; });
  shared_->abandoned = true;
  if (shared_->error) std::rethrow_exception(shared_->error);
  return answered;
}

StopSignals::StopSignals() {
  ::sigemptyset(&signals_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&signals_, signal);  // As under nohup.
  }
  caught_ = Descriptor(::signalfd(-1, &signals_, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!caught_) throw Error("cannot wait for signals: {}", errno_text());
  ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

StopSignals::~StopSignals() {
  // `timeout` sends its signal twice: to us, and to our group.
  constexpr timespec moment{0, 20'000'000};
  while (::sigtimedwait(&signals_, nullptr, &moment) > 0) {
  }
  ::pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
}

}  // namespace cuvet::watch
