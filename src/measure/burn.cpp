#include "measure/burn.h"

#include <array>
#include <chrono>

#include "measure/workloads.h"

namespace cuvet {
namespace {

constexpr double most_burn_samples = 2000;

struct BurnPart {
  const char* name;
  Workload workload;
  int launches;  // In each round. Tensor cores draw the most power, so they get the most time.
};

std::vector<BurnPart> burn_parts(Rig& rig) {
  std::vector<BurnPart> parts{{"fp32", workload::fp32(rig), 2},
                              {"memory-read", workload::read(rig), 1},
                              {"memory-copy", workload::copy(rig), 1}};
  const int sm = rig.device().arch.sm;
  try {
    if (sm == 90)
      parts.push_back({"wgmma-fp16", workload::wgmma(rig, element::fp16), 6});
    else if (sm >= 75)
      parts.push_back({"mma-fp16", workload::mma(rig, element::fp16), 6});
  } catch (const Unavailable&) {  // An old driver: the rest still load the GPU.
  }
  return parts;
}

}  // namespace

void burn(Rig& rig, double seconds, std::vector<BurnSample>& samples,
          const std::function<bool(double)>& go_on) {
  const std::vector<BurnPart> parts = burn_parts(rig);
  const std::array<CudaEvent, 2> round_ends{CudaEvent(rig.driver), CudaEvent(rig.driver)};
  const auto queue_round = [&](size_t round) {
    for (const BurnPart& part : parts)
      for (int launch = 0; launch < part.launches; ++launch) part.workload.launch();
    round_ends[round % 2].record();
  };
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  const double interval = std::min(std::max(1.0, seconds / most_burn_samples), seconds / 4);
  for (bool wanted = true; wanted && elapsed() < seconds;) {
    const double begun = elapsed();
    std::vector<Conditions> readings;
    size_t rounds = 0;
    queue_round(0);
    do {
      queue_round(rounds + 1);
      round_ends[rounds++ % 2].wait();
      if (elapsed() - begun > interval / 10 * readings.size())
        readings.push_back(rig.monitor.read(false));
      wanted = go_on(elapsed());
    } while (wanted && elapsed() - begun < interval);
    round_ends[rounds++ % 2].wait();

    BurnSample sample{elapsed(), rounds / (elapsed() - begun), typical_conditions(readings)};
    for (const BurnPart& part : parts)
      if (const Checked checked = part.workload.check(); !checked.wrong.empty())
        sample.wrong = fmt::format("{}: {}", part.name, checked.wrong);
    samples.push_back(sample);
  }
}

}  // namespace cuvet
