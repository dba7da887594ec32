#pragma once

#include "measure/kernels/contract.h"

namespace cuvet::kernel {

template <class T>
__device__ T warp_sum(T value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

// Every thread of the warp calls it.
__device__ inline void add_digest(Tally* tally, uint32_t digest) {
  digest = warp_sum(digest);
  if (threadIdx.x % 32 == 0) atomicAdd(&tally->digests[blockIdx.x % Tally::slots], digest);
}

// Adds its own lifetime, as the grid's first thread sees it, to the tally.
class Timed {
 public:
  __device__ explicit Timed(Tally* tally) : tally_(tally) { stamp(-1); }
  __device__ ~Timed() { stamp(1); }

 private:
  __device__ void stamp(long long sign) const {
    if (blockIdx.x != 0 || threadIdx.x != 0) return;
    long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    atomicAdd(&tally_->cycles, sign * clock64());
    atomicAdd(&tally_->nanoseconds, sign * now);
  }

  Tally* tally_;
};

}  // namespace cuvet::kernel
