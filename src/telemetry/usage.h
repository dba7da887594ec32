// What a run of samples adds up to, in a fixed amount of memory.
#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string>

#include "device/throttle.h"
#include "report/trend.h"
#include "telemetry/sample.h"

namespace cuvet::watch {

struct Spread {
  uint64_t count = 0;
  double sum = 0;
  double least = 0;
  double most = 0;
  double first = 0;
  double last = 0;

  void add(double value) {
    if (count++ == 0) least = most = first = value;
    least = std::min(least, value);
    most = std::max(most, value);
    sum += last = value;
  }
  std::optional<double> mean() const {
    return count > 0 ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
  }
  std::optional<double> peak() const { return count > 0 ? std::optional(most) : std::nullopt; }
};

// How long something held. The step between two samples counts half for each.
struct Spell {
  uint64_t samples = 0;
  double seconds = 0;
};

// The last of a series of values, and how many in a row were that.
struct Plateau {
  std::optional<double> value;
  uint64_t samples = 0;

  void add(double next) {
    samples = value == next ? samples + 1 : 1;
    value = next;
  }
};

// The readings that are kept over time, for charts.
constexpr std::array charted{Reading::sm_clock_mhz, Reading::power_watts, Reading::celsius,
                             Reading::busy_percent, Reading::memory_used_mib};

struct Usage {
  Identity gpu;
  uint64_t samples = 0;
  double seconds = 0;  // 0 if the samples have no times.
  PerReading<Spread> spread;
  std::array<Trend, charted.size()> trends;  // Against seconds, or else the count of samples.

  // From the GPU's counter between any two readings of it, and elsewhere from power times time.
  std::optional<double> joules;
  bool all_counted = true;

  Spell reasons_known;
  std::array<Spell, throttle::reasons.size()> held_by;
  Spell slowed;                            // For any reason in throttle::slowdown.
  std::map<uint64_t, uint64_t> slowdowns;  // Samples, by their bits of throttle::slowdown.

  Plateau busy_generation, busy_lanes;  // The PCIe link while the GPU was busy.
  std::map<unsigned, uint64_t> xids;
  uint64_t failures = 0;
  std::string failure;  // The first.

  void add(const Sample& sample);

  // The time until the next sample is not part of the run.
  void interrupt() { before_ = {}; }

  std::optional<double> mean_watts() const;
  std::optional<double> peak_watts() const;

  // Of the time, or else of the samples, in which the reasons were known.
  std::optional<double> share(const Spell& spell) const;

 private:
  void add_energy(const Sample& sample, std::optional<double> watts, double step);
  void add_reasons(const Sample& sample, uint64_t reasons, double step);

  struct {
    std::optional<double> time, joules, watts;
    std::optional<uint64_t> reasons;
  } before_;
  double metered_seconds_ = 0;

  // As things stood at the last reading of the counter.
  struct {
    double joules = 0, metered_seconds = 0, seconds = 0;
    bool all_counted = true;
  } counted_;
};

}  // namespace cuvet::watch
