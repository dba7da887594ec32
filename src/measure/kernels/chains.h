// The recurrences that the arithmetic kernels run, and that the host repeats to check them.
//
// x * x - 1.9 is chaotic and stays within 2: its bits keep changing, as real data does, and an
// error at any step grows rather than fades. A fused multiply-add rounds alike everywhere.
#pragma once

#include <cmath>
#include <cstring>

#include "measure/kernels/contract.h"

namespace cuvet::kernel {

template <class Real>
struct RealChain {
  static constexpr int operations = 2;

  CUVET_ON_BOTH explicit RealChain(uint32_t start) : x(static_cast<Real>(start % 65536) / 40000) {}
  CUVET_ON_BOTH void step(uint32_t) { x = std::fma(x, x, static_cast<Real>(-1.9)); }
  CUVET_ON_BOTH uint32_t digest() const {
    uint64_t bits = 0;
    std::memcpy(&bits, &x, sizeof x);
    return bits + (bits >> 32);
  }

  Real x;
};

struct IntegerChain {
  static constexpr int operations = 2;

  CUVET_ON_BOTH explicit IntegerChain(uint32_t start) : x(start) {}
  CUVET_ON_BOTH void step(uint32_t odd) { x = x * odd + 12345; }
  CUVET_ON_BOTH uint32_t digest() const { return x; }

  uint32_t x;
};

// As many integer instructions as floating ones, from different pipes. It counts instructions.
struct MixedChain {
  static constexpr int operations = 4;

  CUVET_ON_BOTH explicit MixedChain(uint32_t start) : real(start), a(start), b(start >> 7) {}
  CUVET_ON_BOTH void step(uint32_t odd) {
    real.step(odd);
    a = (a << 7 | a >> 25) + b;
    real.step(odd);
    b ^= a;
  }
  CUVET_ON_BOTH uint32_t digest() const { return real.digest() + a + b; }

  RealChain<float> real;
  uint32_t a;
  uint32_t b;
};

// What one lane computes.
template <class Chain>
CUVET_ON_BOTH uint32_t run_chains(uint32_t lane, uint32_t seed, uint32_t rounds) {
  const auto start = [&](uint32_t chain) { return Chain(pattern(lane * chains + chain, seed)); };
  Chain all[chains] = {start(0), start(1), start(2), start(3),
                       start(4), start(5), start(6), start(7)};
  for (uint32_t round = 0; round < rounds; ++round) {
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
    for (int step = 0; step < steps_per_round; ++step)
      for (Chain& chain : all) chain.step(seed | 1);
  }
  uint32_t digest = 0;
  for (const Chain& chain : all) digest += chain.digest();
  return digest;
}

}  // namespace cuvet::kernel
