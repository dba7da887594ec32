#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/prose.h"

namespace cuvet {
namespace {

constexpr std::chrono::milliseconds quiet_start{400};
constexpr std::chrono::milliseconds redraw_interval{100};
constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress()
    : enabled_(::isatty(STDERR_FILENO) != 0),
      next_(std::chrono::steady_clock::now() + quiet_start) {}

Progress::~Progress() {
  if (shown_) std::fputs(erase_line, stderr);
}

void Progress::show(std::string_view step, size_t done, size_t total) {
  if (!enabled_) return;
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_) return;
  next_ = now + redraw_interval;
  shown_ = true;
  const auto line =
      fmt::format("{}{}: {} of {}", erase_line, step, with_commas(done), with_commas(total));
  std::fputs(line.c_str(), stderr);
}

}  // namespace cuvet
