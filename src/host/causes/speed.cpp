// The GPU works, but more slowly than it could.

#include "base/lists.h"
#include "base/text.h"
#include "host/causes/inquiry.h"
#include "rules/health/rules.h"

namespace cuvet::host {
namespace {

// Whether the GPU was at work when it was last looked at.
bool is_busy(const Facts& facts, const std::string& gpu) {
  constexpr int busy_percent = 50;
  const Clue* load = facts.latest(Sign::utilization, gpu);
  // nvidia-smi's CSV and lspci do not name GPUs alike. With one GPU that does not matter.
  const Clues loads = facts.all(Sign::utilization);
  if (load == nullptr && !loads.empty() && !contains(loads[0]->gpu, ":") &&
      all_of(loads, [&](const Clue* other) { return other->gpu == loads[0]->gpu; }))
    load = facts.latest(Sign::utilization);
  return load != nullptr && load->number() >= busy_percent;
}

// An idle link slows down to save power, and many slots are wired with half the lanes or are a
// generation behind the card. None of that is a fault.
void check_link(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  Clues faults;
  Clues doubts;
  for (const Clue* link : facts.all(Sign::link_generation) + facts.all(Sign::link_width) +
                              facts.all(Sign::link_speed)) {
    if (link != facts.latest(link->sign, link->gpu) || !is_busy(facts, link->gpu)) continue;
    const Clue* slot =
        link->sign == Sign::link_width ? facts.latest(Sign::slot_width, link->gpu) : nullptr;
    int most = parse_number<int>(link->detail).value_or(0);
    if (slot != nullptr) most = std::min(most, slot->number());
    if (link->sign == Sign::link_speed) {
      if (link->value == "2.5" || link->value == "5") faults.push_back(link);
    } else if (link->number() < most) {
      // Grace reaches its GPU over NVLink, beside a PCIe link of one lane.
      const auto chip = inquiry.chip(link->gpu);
      if (chip && (chip->gpu.name.starts_with("GH") || chip->gpu.name.starts_with("GB"))) continue;
      (link->sign == Sign::link_width && int64_t{2} * link->number() == most ? doubts : faults)
          .push_back(link);
    }
  }
  const Clues clues = faults + doubts;
  if (clues.empty()) return;
  Finding& finding = inquiry.report(
      rule::pcie_link_degraded, clues,
      filtered(facts.all(Sign::utilization),
               [&](const Clue* load) { return any_on_gpu(clues, *load); }),
      faults.empty()
          ? fmt::format("Under load, {} has half its PCIe lanes. The slot may be wired that way.",
                        inquiry.name(clues))
          : fmt::format("Under load, the PCIe link of {} is slower than it can be.",
                        inquiry.name(clues)),
      {"check how the slot is wired; reseat the card, without a riser if you can, and update the "
       "board's firmware"});
  if (faults.empty()) finding.severity = Severity::note;
}

}  // namespace

void check_speed(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  // Some laptop GPUs raise the flag while they are cool and idle.
  constexpr int cool_celsius = 60;
  const Clues hot = filtered(facts.all(Sign::thermal_slowdown), [&](const Clue* clue) {
    const Clue* temperature = facts.latest(Sign::temperature, clue->gpu);
    return clue->value == "hw" || temperature == nullptr || temperature->number() >= cool_celsius ||
           is_busy(facts, clue->gpu);
  });
  if (!hot.empty())
    inquiry.report(
        rule::thermal_throttle, hot,
        filtered(facts.all(Sign::temperature), [&](const Clue* c) { return any_on_gpu(hot, *c); }),
        fmt::format("Heat has forced down the clocks of {}.", inquiry.name(hot)),
        {"restore its cooling: fans, airflow, dust; until then, lower the power limit",
         {"nvidia-smi -q -d TEMPERATURE,POWER"}});
  if (const Clues braked = facts.all(Sign::power_brake); !braked.empty())
    inquiry.report(rule::power_brake, braked, {},
                   fmt::format("The machine is holding down the clocks of {} with its power brake.",
                               inquiry.name(braked)),
                   {"check the power supplies, the BMC's power policy and event log, and that the "
                    "server's firmware supports this GPU"});
  check_link(inquiry);
}

}  // namespace cuvet::host
