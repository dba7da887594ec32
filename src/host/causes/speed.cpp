// The GPU works, but more slowly than it could. This gathers the readings for rules/health/speed.h.

#include "rules/health/speed.h"

#include <cmath>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "host/causes/inquiry.h"
#include "report/collector.h"
#include "rules/health/rules.h"

namespace cuvet::host {
namespace {

using watch::Reading;

// How busy the GPU was when it was last looked at.
const Clue* load_of(const Facts& facts, const std::string& gpu) {
  if (const Clue* load = facts.latest(Sign::utilization, gpu)) return load;
  // nvidia-smi's CSV and lspci do not name GPUs alike. With one GPU that does not matter.
  const Clues loads = facts.all(Sign::utilization);
  const bool alone = !loads.empty() && !contains(loads[0]->gpu, ":") &&
                     all_of(loads, [&](const Clue* other) { return other->gpu == loads[0]->gpu; });
  return alone ? facts.latest(Sign::utilization) : nullptr;
}

// Readings that came one by one, from NVML, `nvidia-smi -q` or lspci, make one sample.
watch::Usage snapshot_of(const Inquiry& inquiry, const std::string& gpu) {
  const Facts& facts = inquiry.facts;
  watch::Sample sample{.reasons = 0};
  if (const auto chip = inquiry.chip(gpu)) sample.gpu.name = chip->gpu.name;
  const auto take = [&](const Clue* clue, Reading reading, std::optional<Reading> most = {}) {
    if (clue == nullptr) return;
    sample.value(reading) = parse_number<int>(clue->value);
    if (most) sample.value(*most) = parse_number<int>(clue->detail);
  };
  take(load_of(facts, gpu), Reading::busy_percent);
  take(facts.latest(Sign::temperature, gpu), Reading::celsius);
  take(facts.latest(Sign::link_width, gpu), Reading::pcie_lanes, Reading::max_pcie_lanes);
  if (const Clue* slot = facts.latest(Sign::slot_width, gpu))
    sample.value(Reading::max_pcie_lanes) =
        std::min(sample.value(Reading::max_pcie_lanes), std::optional<double>(slot->number()));
  // lspci does not say what the slot allows, but every slot of today passes 5 GT/s.
  if (const Clue* speed = facts.latest(Sign::link_speed, gpu);
      speed != nullptr && (speed->value == "2.5" || speed->value == "5")) {
    sample.value(Reading::pcie_generation) = speed->value == "5" ? 2 : 1;
    sample.value(Reading::max_pcie_generation) = INFINITY;
  }
  take(facts.latest(Sign::link_generation, gpu), Reading::pcie_generation,
       Reading::max_pcie_generation);
  for (const Clue* heat : facts.all(Sign::thermal_slowdown))
    if (heat->gpu == gpu)
      *sample.reasons |=
          heat->value == "hw" ? throttle::hardware_thermal : throttle::software_thermal;
  if (facts.latest(Sign::power_brake, gpu) != nullptr) *sample.reasons |= throttle::power_brake;
  watch::Usage usage;
  usage.add(sample);
  return usage;
}

}  // namespace

void check_speed(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  const Clues link =
      facts.all(Sign::link_generation) + facts.all(Sign::link_width) + facts.all(Sign::link_speed);
  const std::map<const Rule*, Clues> signs{
      {&rule::thermal_throttle, facts.all(Sign::thermal_slowdown) + facts.all(Sign::temperature)},
      {&rule::power_brake, facts.all(Sign::power_brake)},
      {&rule::pcie_link_degraded, link + facts.all(Sign::utilization)}};

  // GPUs of which the judge says the same share a finding, so their name is filled in last.
  struct Shown {
    Finding finding;
    Clues clues;
  };
  Collector<Shown> found;
  const auto add = [&](const Finding& finding, const Clues& clues) {
    Shown& shown = found.add(*finding.rule, finding.severity, finding.message);
    shown = {finding, shown.clues + clues};
  };
  for (const Clue* table : facts.all(Sign::readings))
    for (const Finding& finding : speed_findings(*table->usage, "{}")) add(finding, {table});
  std::set<std::string> gpus;
  for (const Clue* clue : link + facts.all(Sign::thermal_slowdown) + facts.all(Sign::power_brake))
    gpus.insert(clue->gpu);
  for (const std::string& gpu : gpus)
    for (const Finding& finding : speed_findings(snapshot_of(inquiry, gpu), "{}"))
      add(finding, filtered(signs.at(finding.rule), [&](const Clue* c) { return c->gpu == gpu; }));

  for (const auto& [finding, clues] : found.all())
    inquiry
        .report(*finding.rule, clues, {}, replace_all(finding.message, "{}", inquiry.name(clues)),
                {finding.fix})
        .severity = finding.severity;
}

}  // namespace cuvet::host
