// Work for a GPU, with the means to tell whether it was done right.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "device/cuda_objects.h"
#include "measure/kernels/contract.h"

namespace cuvet {

// Of the launches since the last check.
struct Checked {
  std::string wrong;  // Empty if the output is right.
  double cycles = 0;  // By the kernel's own clocks, where it reads them.
  double nanoseconds = 0;
};

// For Checked::wrong.
std::string wrong_words(uint64_t wrong, uint64_t all);

struct Workload {
  double work = 0;                 // Bytes or operations in one launch.
  std::function<void()> launch;    // It need not wait.
  std::function<Checked()> check;  // It waits.
};

// A kernel::Tally on the GPU, and the number of launches that have added to it.
class Ledger {
 public:
  struct Totals {
    uint64_t launches;
    uint32_t digest;
    kernel::Tally tally;
  };

  explicit Ledger(const CudaDriver& driver) : memory_(driver, sizeof(kernel::Tally)) {
    memory_.clear();
  }

  // The tally is the kernel's first argument.
  template <class... Args>
  void launch(const CudaKernel& kernel, CudaGrid shape, Args... args) {
    kernel.launch(shape, memory_.address(), args...);
    ++launches_;
  }

  // Both start the count again.
  Totals take();
  Checked expect(uint32_t digest_per_launch);

 private:
  DeviceMemory memory_;
  uint64_t launches_ = 0;
};

// For a kernel whose every launch must add `digest` to its tally.
template <class... Args>
Workload digested(const CudaDriver& driver, double work, uint32_t digest, CudaKernel kernel,
                  CudaGrid shape, Args... args) {
  const auto ledger = std::make_shared<Ledger>(driver);
  return {work, [=] { ledger->launch(kernel, shape, args...); },
          [=] { return ledger->expect(digest); }};
}

}  // namespace cuvet
