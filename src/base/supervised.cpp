#include "base/supervised.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/subprocess.h"

namespace cuvet {

int Ending::pass_on() const {
  if (signal != 0) {
    const rlimit no_core{0, 0};  // Ours would replace the child's.
    ::setrlimit(RLIMIT_CORE, &no_core);
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
  return status();
}

Supervised::Supervised(const std::vector<std::string>& arguments,
                       const std::vector<std::string>& settings) {
  ::sigemptyset(&awaited_);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2})
    ::sigaddset(&awaited_, signal);
  std::signal(SIGCHLD, SIG_DFL);  // If our parent left it ignored, the status would be thrown away.
  ::pthread_sigmask(SIG_BLOCK, &awaited_, &former_mask_);

  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &former_mask_);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const std::vector<std::string> environment = environment_with(settings);
  const int failure = ::posix_spawnp(&pid_, arguments.at(0).c_str(), nullptr, &attributes,
                                     as_c_list(arguments).data(), as_c_list(environment).data());
  ::posix_spawnattr_destroy(&attributes);
  if (failure == 0) return;
  ::pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
  throw Error("cannot run {}: {}", arguments[0], std::generic_category().message(failure));
}

Supervised::~Supervised() {
  // A Ctrl-C that ended the child may still be pending here, and must not cut the report short.
  const timespec at_once{};
  while (::sigtimedwait(&awaited_, nullptr, &at_once) > 0) {
  }
  ::pthread_sigmask(SIG_SETMASK, &former_mask_, nullptr);
}

std::optional<Ending> Supervised::wait_for(std::chrono::nanoseconds patience) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + patience;
  while (!ending_) {
    int status = 0;
    const pid_t ended = ::waitpid(pid_, &status, WNOHANG);
    if (ended < 0) throw Error("cannot wait for the command: {}", errno_text());
    if (ended != 0) {
      ending_ = WIFEXITED(status) ? Ending{WEXITSTATUS(status)} : Ending{0, WTERMSIG(status)};
      break;
    }
    const int64_t left = std::chrono::nanoseconds(deadline - Clock::now()).count();
    if (left <= 0) break;
    const timespec timeout{left / std::nano::den, left % std::nano::den};
    siginfo_t sender{};
    const int signal = ::sigtimedwait(&awaited_, &sender, &timeout);
    if (signal > 0 && signal != SIGCHLD && sender.si_code != SI_KERNEL && sender.si_pid != pid_)
      ::kill(pid_, signal);
  }
  return ending_;
}

Ending Supervised::wait() {
  for (;;)
    if (const auto ending = wait_for(std::chrono::seconds(1))) return *ending;
}

}  // namespace cuvet
