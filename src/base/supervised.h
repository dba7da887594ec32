// Runs the user's own command, so that it hardly notices cuvet in between.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace cuvet {

struct Ending {
  int code = 0;
  int signal = 0;  // If one ended it.

  // As a shell gives it.
  int status() const { return signal != 0 ? 128 + signal : code; }

  // Raises the signal, so that our parent sees what we saw; or else returns the status.
  int pass_on() const;
};

// A child that shares our streams and process group. While this object lives, signals that another
// process sends to us go to the child; the terminal's reach it by themselves. Make it before any
// thread, since threads inherit the signal mask.
class Supervised {
 public:
  // `settings` are NAME=VALUE. A program that cannot be started is an Error that names it.
  explicit Supervised(const std::vector<std::string>& arguments,
                      const std::vector<std::string>& settings = {});
  Supervised(const Supervised&) = delete;
  Supervised& operator=(const Supervised&) = delete;
  ~Supervised();

  pid_t pid() const { return pid_; }

  // Nothing if it still runs after `patience`.
  std::optional<Ending> wait_for(std::chrono::nanoseconds patience);
  Ending wait();

 private:
  pid_t pid_ = 0;
  sigset_t awaited_{};
  sigset_t former_mask_{};
  std::optional<Ending> ending_;
};

}  // namespace cuvet
