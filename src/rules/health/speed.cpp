#include "rules/health/speed.h"

#include <cmath>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/figures.h"
#include "rules/health/rules.h"

namespace cuvet {
namespace {

using watch::Reading;

// A link takes a moment to wake or to rest, and may be read less often than the load. So what
// counts is the state in which the load left it, if that lasted for three samples and three
// seconds. A snapshot has no more to go by than its one sample.
std::optional<double> settled(const watch::Plateau& last, Reading reading,
                              const watch::Usage& usage) {
  constexpr uint64_t enough = 3;
  if (last.samples < std::min(enough, (usage.spread(reading).count + 1) / 2)) return std::nullopt;
  const bool brief =
      usage.seconds > 0 && usage.seconds * last.samples < enough * (usage.samples - 1);
  return brief ? std::nullopt : last.value;
}

}  // namespace

std::vector<const Rule*> slowdown_rules(uint64_t reasons) {
  std::vector<const Rule*> rules;
  if ((reasons & throttle::power_brake) != 0) rules.push_back(&rule::power_brake);
  if ((reasons & throttle::thermal) != 0) rules.push_back(&rule::thermal_throttle);
  if ((reasons & throttle::hardware) == throttle::hardware_slowdown)
    rules.push_back(&rule::hardware_slowdown);
  return rules;
}

std::optional<Finding> slow_link(const LinkState& now, const LinkState& best,
                                 std::string_view model, const std::string& gpu) {
  // Grace reaches its GPU over NVLink, beside a PCIe link of one lane.
  for (const char* superchip : {"GH200", "GB200", "GB300", "GB10"})
    if (contains(model, superchip)) return std::nullopt;
  const bool slow = now.generation && now.generation < best.generation;
  std::vector<std::string> faults;
  if (slow)
    faults.push_back(
        fmt::format("generation {}{}", *now.generation,
                    std::isinf(*best.generation) ? "" : fmt::format(" of {}", *best.generation)));
  if (now.lanes && now.lanes < best.lanes)
    faults.push_back(fmt::format("{} of {} lanes", *now.lanes, *best.lanes));
  if (faults.empty()) return std::nullopt;
  const bool wired_so = !slow && *now.lanes * 2 >= *best.lanes;
  return Finding{
      .rule = &rule::pcie_link_degraded,
      .severity = wired_so ? Severity::note : Severity::warning,
      .message = fmt::format("Under load, the PCIe link of {} stayed at {}.{}", gpu, listed(faults),
                             wired_so ? " The slot may be wired that way." : ""),
      .fix =
          "check how the slot is wired; reseat the card, without a riser if you can, and update "
          "the "
          "board's firmware"};
}

std::vector<Finding> speed_findings(const watch::Usage& usage, const std::string& gpu) {
  std::map<const Rule*, uint64_t> samples;
  for (const auto& [reasons, count] : usage.slowdowns)
    for (const Rule* cause : slowdown_rules(reasons)) samples[cause] += count;

  std::vector<Finding> findings;
  const auto report = [&](const Rule& cause, uint64_t least, std::string_view culprit,
                          const std::string& more, const char* fix) {
    if (samples[&cause] < least) return;
    findings.push_back({.rule = &cause,
                        .message = fmt::format("{} held down the clocks of {}{}{}.", culprit, gpu,
                                               how_often(samples[&cause], usage), more),
                        .fix = fix});
  };
  const auto hottest = usage.spread(Reading::celsius).peak();
  report(rule::thermal_throttle, 1, "Heat", hottest ? ", at up to " + whole(hottest, "C") : "",
         "restore its cooling: fans, airflow, dust; until then, lower the power limit");
  report(rule::power_brake, 1, "The machine's power brake", "",
         "check the power supplies, the BMC's power policy and event log, and that the server's "
         "firmware supports this GPU");
  // This flag can show for a moment as the clocks change.
  report(rule::hardware_slowdown, 2, "A hardware slowdown", "",
         "check the cooling, the power supply and its cables");

  const LinkState now{settled(usage.busy_generation, Reading::pcie_generation, usage),
                      settled(usage.busy_lanes, Reading::pcie_lanes, usage)};
  const LinkState best{usage.spread(Reading::max_pcie_generation).peak(),
                       usage.spread(Reading::max_pcie_lanes).peak()};
  if (auto link = slow_link(now, best, usage.gpu.name, gpu)) findings.push_back(*std::move(link));
  return findings;
}

std::string how_often(uint64_t samples, const watch::Usage& usage) {
  if (usage.samples == 1) return "";
  return fmt::format(" in {} of {}", with_commas(samples), counted(usage.samples, "sample"));
}

}  // namespace cuvet
