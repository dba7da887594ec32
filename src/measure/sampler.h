// Times a workload, after the method of nvbench's batch measurements.
//
// Launches go back to back in batches, each between two events, and the next batch is queued while
// one runs: the GPU never idles, and the host's delays stay out of the figures. After a warm-up,
// sampling goes on until the noise is small or the time is up. No cache is flushed: a workload that
// is about DRAM is far larger than L2. Throttled samples stay, since throttling is what we look
// for.
#pragma once

#include "measure/rig.h"

namespace cuvet {

struct Patience {
  double seconds;  // The least time to sample for.
  bool with_conditions = true;
  bool with_link = false;
};

struct Sampled {
  double rate = 0;  // Work per second: the median.
  double noise = 0;
  int samples = 0;
  Conditions conditions;
  std::string wrong;
};

Sampled sample(Rig& rig, const Workload& workload, Patience patience);

// By a brief trial of each.
Workload fastest_of(Rig& rig, const std::vector<Workload>& candidates);

}  // namespace cuvet
