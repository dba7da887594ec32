#include "commands/summarize/profile.h"

#include "base/lists.h"

namespace cuvet::summary {
namespace {

bool adds_up(size_t metric) { return metric < static_cast<size_t>(Metric::compute_percent); }

// A launch's cycles for each reason, as shares of all its cycles.
void derive_shares(Launch& launch) {
  size_t known = 0;
  double sum = 0;
  for (const auto& cycles : launch.stall_cycles) {
    known += cycles ? 1 : 0;
    sum += cycles.value_or(0);
  }
  constexpr size_t nearly_all = 14;
  const double all = known >= nearly_all ? sum : launch[Metric::warp_cycles].value_or(0);
  for (size_t i = 0; all > 0 && i < launch.stall_cycles.size(); ++i)
    if (const auto& cycles = launch.stall_cycles[i]) launch.stall_shares[i] = *cycles / all;
}

}  // namespace

void KernelRuns::add(Launch launch) {
  launches += static_cast<uint64_t>(launch.times);
  const double weight = launch.times * std::max(launch[Metric::seconds].value_or(1), 1e-12);
  for (size_t i = 0; i < totals_.size(); ++i) {
    const auto& value = launch.metrics[i];
    if (!value) continue;
    totals_[i].sum += *value * (adds_up(i) ? launch.times : weight);
    totals_[i].weight += adds_up(i) ? launch.times : weight;
  }
  derive_shares(launch);
  if (!any_of(launch.stall_shares, [](const auto& share) { return share.has_value(); })) return;
  stall_weight_ += weight;
  for (size_t i = 0; i < stalls_.size(); ++i)
    if (const auto& share = launch.stall_shares[i])
      stalls_[i] = stalls_[i].value_or(0) + *share * weight;
}

std::optional<double> KernelRuns::get(Metric metric) const {
  const auto place = static_cast<size_t>(metric);
  const Total& total = totals_[place];
  if (total.weight == 0) return std::nullopt;
  return adds_up(place) ? total.sum : total.sum / total.weight;
}

std::optional<double> KernelRuns::seconds_each() const {
  const Total& total = totals_[static_cast<size_t>(Metric::seconds)];
  return total.weight > 0 ? std::optional(total.sum / total.weight) : std::nullopt;
}

std::optional<double> KernelRuns::stall_share(size_t reason) const {
  const auto& sum = stalls_[reason];
  return sum ? std::optional(*sum / stall_weight_) : std::nullopt;
}

std::optional<double> KernelRuns::wait_share(Wait wait) const {
  std::optional<double> sum;
  for (size_t i = 0; i < stalls_.size(); ++i)
    if (const auto share = stall_share(i); share && stall_reasons[i].wait == wait)
      sum = sum.value_or(0) + *share;
  return sum;
}

// The thresholds are those of Nsight Compute's own advice.
std::string_view KernelRuns::bound() const {
  constexpr double well_used = 60;
  constexpr double balanced = 10;
  const auto compute = get(Metric::compute_percent);
  const auto memory = get(Metric::memory_percent);
  if (!compute || !memory) return "";
  if (std::max(*compute, *memory) < well_used)
    return get(Metric::waves).value_or(1) < 1 ? "too few blocks" : "latency";
  if (*compute >= *memory + balanced) return "compute";
  if (*memory < *compute + balanced) return "compute and memory";
  const auto dram = get(Metric::dram_percent);
  if (!dram) return "memory";
  return *dram + balanced > *memory ? "DRAM" : "cache or shared memory";
}

std::optional<double> total_seconds(const Profile& profile) {
  std::optional<double> total;
  for (const KernelRuns& kernel : profile)
    if (const auto seconds = kernel.get(Metric::seconds)) total = total.value_or(0) + *seconds;
  return total;
}

}  // namespace cuvet::summary
