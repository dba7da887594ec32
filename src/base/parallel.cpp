#include "base/parallel.h"

#include <sched.h>

#include <atomic>
#include <exception>
#include <mutex>
#include <numeric>
#include <system_error>
#include <thread>
#include <vector>

#include "base/lists.h"

namespace cuvet {
namespace {

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Past this many, threads only queue for memory, and each holds buffers.
constexpr int most_default_jobs = 16;

std::atomic<int> most_threads = std::min(usable_cores(), most_default_jobs);
std::atomic<int> busy_threads = 1;

bool claim_thread() {
  for (int busy = busy_threads; busy < most_threads;)
    if (busy_threads.compare_exchange_weak(busy, busy + 1)) return true;
  return false;
}

class Loop {
 public:
  Loop(size_t count, const std::function<void(size_t)>& body) : count_(count), body_(body) {}

  void run() {
    std::vector<std::thread> helpers;
    do {
      while (next_ + helpers.size() + 1 < count_ && claim_thread() && start_helper(helpers)) {
      }
    } while (step());
    if (!helpers.empty()) {
      --busy_threads;  // While this thread waits, a helper's inner loop may use its core.
      for (std::thread& helper : helpers) helper.join();
      ++busy_threads;
    }
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  bool start_helper(std::vector<std::thread>& helpers) {
    try {
      helpers.emplace_back([this] {
        while (step()) {
        }
        --busy_threads;
      });
      return true;
    } catch (const std::exception&) {  // No thread or memory left: carry on with those we have.
      --busy_threads;
      return false;
    }
  }

  bool step() {
    const size_t index = next_++;
    if (index >= count_) return false;
    try {
      body_(index);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      next_ = count_;
      if (!failure_ || index < failed_index_) {
        failure_ = std::current_exception();
        failed_index_ = index;
      }
    }
    return true;
  }

  size_t count_;
  const std::function<void(size_t)>& body_;
  std::atomic<size_t> next_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
  size_t failed_index_ = 0;
};

}  // namespace

void set_job_limit(unsigned jobs) { most_threads = static_cast<int>(jobs); }
unsigned job_limit() { return most_threads; }

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  Loop(count, body).run();
}

void parallel_largest_first(const std::vector<uint64_t>& sizes,
                            const std::function<void(size_t)>& body) {
  std::vector<size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  sort_by(order, [&](size_t i) { return ~sizes[i]; });
  parallel_for(order.size(), [&](size_t i) { body(order[i]); });
}

}  // namespace cuvet
