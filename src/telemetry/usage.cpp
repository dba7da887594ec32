#include "telemetry/usage.h"

namespace cuvet::watch {
namespace {

constexpr double half_busy = 50;

// Some laptop GPUs raise the software flag while they are cool and idle.
uint64_t believed_slowdowns(const Sample& sample, uint64_t reasons) {
  constexpr double cool = 60;
  const bool resting = sample.value(Reading::celsius).value_or(cool) < cool &&
                       sample.value(Reading::busy_percent) < half_busy;
  return reasons & throttle::slowdown & ~(resting ? throttle::software_thermal : 0);
}

}  // namespace

void Usage::add(const Sample& sample) {
  using enum Reading;
  if (samples++ == 0 || (gpu.name.empty() && !sample.gpu.name.empty())) gpu = sample.gpu;
  const double step = sample.time && before_.time ? std::max(*sample.time - *before_.time, 0.0) : 0;
  seconds += step;
  for (size_t i = 0; i < spread.size(); ++i)
    if (const auto& value = sample.value[i]) spread[i].add(*value);

  const auto watts = sample.value(sample.value(power_watts) ? power_watts : instant_power_watts);
  const double x = sample.time ? seconds : static_cast<double>(samples);
  for (size_t i = 0; i < charted.size(); ++i)
    if (const auto y = charted[i] == power_watts ? watts : sample.value(charted[i]))
      trends[i].add(x, *y);

  if (sample.time) add_energy(sample, watts, step);
  if (sample.reasons) add_reasons(sample, *sample.reasons, step);
  if (sample.value(busy_percent) >= half_busy) {
    if (const auto& value = sample.value(pcie_generation)) busy_generation.add(*value);
    if (const auto& value = sample.value(pcie_lanes)) busy_lanes.add(*value);
  }
  if (sample.xids)
    for (const unsigned xid : *sample.xids) ++xids[xid];
  if (!sample.failure.empty() && failures++ == 0) failure = sample.failure;
  before_ = {sample.time, before_.joules, watts, sample.reasons};
}

void Usage::add_energy(const Sample& sample, std::optional<double> watts, double step) {
  if (step > 0 && watts && before_.watts) {
    joules = joules.value_or(0) + (*watts + *before_.watts) / 2 * step;
    metered_seconds_ += step;
    all_counted = false;
  }
  const auto counter = sample.value(Reading::energy_joules);
  if (!counter) return;
  // It replaces the estimate, unless it has started anew with the driver.
  if (before_.joules && *counter >= *before_.joules && seconds > 0) {
    joules = counted_.joules + (*counter - *before_.joules);
    metered_seconds_ = counted_.metered_seconds + (seconds - counted_.seconds);
    all_counted = counted_.all_counted;
  }
  before_.joules = counter;
  counted_ = {joules.value_or(0), metered_seconds_, seconds, all_counted};
}

void Usage::add_reasons(const Sample& sample, uint64_t reasons, double step) {
  const uint64_t former = before_.reasons.value_or(reasons);
  const auto extend = [&](Spell& spell, uint64_t bits) {
    if ((former & bits) != 0) spell.seconds += step / 2;
    if ((reasons & bits) == 0) return;
    spell.seconds += step / 2;
    ++spell.samples;
  };
  ++reasons_known.samples;
  reasons_known.seconds += step;
  if ((reasons | former) == 0) return;
  for (size_t i = 0; i < held_by.size(); ++i) extend(held_by[i], throttle::reasons[i].bit);
  extend(slowed, throttle::slowdown);
  ++slowdowns[believed_slowdowns(sample, reasons)];
}

std::optional<double> Usage::mean_watts() const {
  if (joules && metered_seconds_ > 0) return *joules / metered_seconds_;
  const auto mean = spread(Reading::power_watts).mean();
  return mean ? mean : spread(Reading::instant_power_watts).mean();
}

std::optional<double> Usage::peak_watts() const {
  return std::max(spread(Reading::power_watts).peak(), spread(Reading::instant_power_watts).peak());
}

std::optional<double> Usage::share(const Spell& spell) const {
  if (reasons_known.seconds > 0) return spell.seconds / reasons_known.seconds;
  if (reasons_known.samples == 0) return std::nullopt;
  return static_cast<double>(spell.samples) / static_cast<double>(reasons_known.samples);
}

}  // namespace cuvet::watch
