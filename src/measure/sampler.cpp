#include "measure/sampler.h"

#include <array>
#include <chrono>

#include "base/lists.h"
#include "measure/statistics.h"

namespace cuvet {
namespace {

constexpr size_t fewest_samples = 5;
constexpr double settled_noise = 0.005;
constexpr double warm_up_share = 0.3;

// At its power limit, a GPU holds one speed and dips for a quarter of each second. The median of a
// whole second, which is what the default time becomes, finds that speed again and again.
constexpr double noisy_factor = 2.5;

// The power sensor is renewed only ten times a second.
constexpr double shortest_for_power = 0.25;
constexpr double longest_batch = 0.01;  // Seconds, unless one launch takes more.
constexpr std::chrono::milliseconds reading_interval{50};

class Batch {
 public:
  explicit Batch(const CudaDriver& driver) : start_(driver), stop_(driver) {}

  void queue(const Workload& workload, int launches) const {
    start_.record();
    for (int launch = 0; launch < launches; ++launch) workload.launch();
    stop_.record();
  }

  double seconds() const {
    stop_.wait();
    return std::max(stop_.seconds_since(start_), 1e-6);
  }

 private:
  CudaEvent start_;
  CudaEvent stop_;
};

// How many launches take about `seconds`.
int launches_in(const Batch& batch, const Workload& workload, double seconds) {
  workload.launch();  // The first may load or compile something.
  for (int launches = 1;; launches *= 4) {
    batch.queue(workload, launches);
    const double taken = batch.seconds();
    if (taken >= seconds / 4 || launches >= 4096)
      return static_cast<int>(std::clamp(std::round(launches * seconds / taken), 1.0, 16384.0));
  }
}

}  // namespace

Sampled sample(Rig& rig, const Workload& workload, Patience patience) {
  using Clock = std::chrono::steady_clock;
  const std::array<Batch, 2> batches{Batch(rig.driver), Batch(rig.driver)};
  const int launches =
      launches_in(batches[0], workload, std::min(longest_batch, patience.seconds / fewest_samples));

  // Gives `more` each batch's time, until it has had enough.
  const auto keep_busy = [&](const auto& more) {
    batches[0].queue(workload, launches);
    for (size_t turn = 0;; ++turn) {
      batches[(turn + 1) % 2].queue(workload, launches);
      if (!more(batches[turn % 2].seconds())) return workload.check();
    }
  };

  double spent = 0;
  const Checked warm_up = keep_busy(
      [&](double seconds) { return (spent += seconds) < warm_up_share * patience.seconds; });

  spent = 0;
  std::vector<double> times;
  std::vector<Conditions> readings;
  Clock::time_point next_reading;
  const Checked checked = keep_busy([&](double seconds) {
    times.push_back(seconds);
    spent += seconds;
    if (patience.with_conditions && Clock::now() >= next_reading) {
      readings.push_back(rig.monitor.read(patience.with_link));
      next_reading = Clock::now() + reading_interval;
    }
    return times.size() < fewest_samples || spent < patience.seconds ||
           (spent < noisy_factor * patience.seconds && noise_of(times) > settled_noise);
  });

  Sampled sampled{workload.work * launches / median_of(times), noise_of(times),
                  static_cast<int>(times.size()), typical_conditions(readings),
                  warm_up.wrong.empty() ? checked.wrong : warm_up.wrong};
  if (patience.seconds < shortest_for_power) sampled.conditions.watts.reset();
  // NVML's figure lags behind the quick changes that a power cap makes.
  if (checked.nanoseconds > 0)
    sampled.conditions.sm_mhz = 1e3 * checked.cycles / checked.nanoseconds;
  return sampled;
}

Workload fastest_of(Rig& rig, const std::vector<Workload>& candidates) {
  const Batch batch(rig.driver);
  const auto times = map_to(candidates, [&](const Workload& candidate) {
    candidate.launch();
    batch.queue(candidate, 4);
    return batch.seconds();
  });
  return candidates.at(std::min_element(times.begin(), times.end()) - times.begin());
}

}  // namespace cuvet
