// Kernels that keep the FP32, FP64 and integer lanes full.

#include "measure/kernels/chains.h"
#include "measure/kernels/tally.cuh"

#define CUVET_CHAIN_KERNEL(name, Chain)                                   \
  extern "C" __global__ void __launch_bounds__(full_block)                \
      name(Tally* tally, uint32_t seed, uint32_t rounds) {                \
    const Timed timed(tally);                                             \
    add_digest(tally, run_chains<Chain>(threadIdx.x % 32, seed, rounds)); \
  }

namespace cuvet::kernel {

CUVET_CHAIN_KERNEL(fp32, RealChain<float>)
CUVET_CHAIN_KERNEL(fp64, RealChain<double>)
CUVET_CHAIN_KERNEL(int32, IntegerChain)
CUVET_CHAIN_KERNEL(mixed, MixedChain)

}  // namespace cuvet::kernel
