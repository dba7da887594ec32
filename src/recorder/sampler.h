// When to time the GPU's work. CUPTI takes microseconds for each launch that it times, which a
// program that does little but launch would feel. Such a program is timed for one tick in ten.
#pragma once

#include <cstdint>

namespace cuvet::recorder {

class Sampler {
 public:
  static constexpr uint32_t tick_microseconds = 200'000;

  // Takes the launches so far. Returns whether the next tick is to be timed.
  bool tick(uint64_t launches) {
    const uint64_t recent = launches - launches_;
    launches_ = launches;
    if (resting_ > 0)
      resting_ -= recent > 0 ? 1 : 0;
    else if (launches > always_timed && recent > most_in_a_tick)
      resting_ = ticks_of_rest;
    return resting_ == 0;
  }

 private:
  static constexpr uint64_t always_timed = 10'000;
  static constexpr uint64_t most_in_a_tick = 400;
  static constexpr int ticks_of_rest = 9;

  uint64_t launches_ = 0;
  int resting_ = 0;
};

}  // namespace cuvet::recorder
