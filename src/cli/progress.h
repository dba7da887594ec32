#pragma once

#include <chrono>
#include <mutex>
#include <string_view>

namespace cuvet {

// One line on standard error, if that is a terminal and the job turns out to be long.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // Any thread may call it, as often as it likes.
  void show(std::string_view step, size_t done, size_t total);

 private:
  bool enabled_;
  bool shown_ = false;
  std::mutex mutex_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace cuvet
