// Another driver holds the GPU.

#include "base/lists.h"
#include "base/prose.h"
#include "host/causes/inquiry.h"
#include "host/rules.h"

namespace cuvet::host {
namespace {

// Clues that one of these drivers holds a GPU, less those after which nvidia took it.
Clues held_by(const Inquiry& inquiry, const std::vector<std::string_view>& drivers) {
  return filtered(inquiry.standing(Sign::already_bound) + inquiry.standing(Sign::driver_in_use),
                  [&](const Clue* clue) {
                    const Clue* now = inquiry.facts.latest(Sign::driver_in_use, clue->gpu);
                    const bool replaced = !clue->gpu.empty() && now != nullptr &&
                                          now->last > clue->last && now->value != clue->value;
                    return has(drivers, clue->value) && !replaced;
                  });
}

void report_rival(Inquiry& inquiry, const Rule& rule, const Clues& faults,
                  const std::vector<std::string>& modules) {
  if (faults.empty()) return;
  const bool fallback = inquiry.found_error();
  Finding& finding = inquiry.report(
      rule, faults, inquiry.standing(Sign::probe_skipped),
      fmt::format("{} holds {}, so NVIDIA's driver cannot have it.{}", modules[0],
                  inquiry.name(faults),
                  fallback ? " It may only have stepped in because nvidia did not load." : ""),
      {fmt::format("blacklist {}, rebuild the initramfs and reboot", listed(modules)),
       inquiry.remedies.blacklist(modules)});
  if (fallback)
    finding.severity = Severity::note;
  else if (inquiry.drives_some_gpu())
    finding.severity = Severity::warning;
}

}  // namespace

void check_rivals(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  const bool skipped = !inquiry.standing(Sign::probe_skipped).empty();
  Clues nouveau = held_by(inquiry, {"nouveau"});
  // Before branch 550 the driver's message names nouveau whoever has the card.
  for (const Clue* clue : inquiry.standing(Sign::nouveau_drives))
    if (facts.latest(Sign::driver_in_use, clue->gpu) == nullptr &&
        (skipped || !facts.follows(Sign::driver_loading, *clue)))
      nouveau.push_back(clue);
  report_rival(inquiry, rule::nouveau_bound, nouveau, {"nouveau"});
  report_rival(inquiry, rule::nouveau_bound, held_by(inquiry, {"nvidiafb"}), {"nvidiafb"});
  report_rival(inquiry, rule::nova_bound, held_by(inquiry, {"novacore", "nova_core", "nova-core"}),
               {"nova_core", "nova_drm"});

  Clues vfio = held_by(inquiry, {"vfio-pci", "vfio_pci", "pci-stub"});
  if (vfio.empty() && skipped && !facts.has(Sign::already_bound) && nouveau.empty())
    vfio = facts.all(Sign::vfio_claims);
  if (vfio.empty()) return;
  const Clues missed = inquiry.standing(Sign::load_abandoned) + inquiry.standing(Sign::smi_failed) +
                       inquiry.standing(Sign::insert_failed) + inquiry.cuda_errors(100) +
                       inquiry.nvml_errors(9);
  // A host that has NVIDIA's driver installed and nothing to use it on.
  const bool wanted =
      !missed.empty() || (!inquiry.drives_some_gpu() && (skipped || facts.has(Sign::libcuda)));
  const bool is_cause = wanted && !inquiry.found_error();
  Finding& finding =
      inquiry.report(rule::vfio_bound, vfio, facts.all(Sign::vfio_claims) + missed,
                     fmt::format("vfio-pci holds {} for a virtual machine, so NVIDIA's driver "
                                 "cannot have it. That is often meant.",
                                 inquiry.name(vfio)),
                     {"if no virtual machine is to have it, take its id out of the vfio-pci "
                      "options, rebuild the initramfs and reboot",
                      Commands{"grep -rn vfio /etc/modprobe.d /proc/cmdline"} +
                          inquiry.remedies.rebuild_initramfs()});
  // A log alone cannot show that the host does well without that GPU.
  const bool in_doubt =
      skipped && !facts.has(Sign::driver_in_use, "nvidia") && !inquiry.facts.has(Sign::kernel_ran);
  if (!is_cause) finding.severity = in_doubt ? Severity::warning : Severity::note;
}

}  // namespace cuvet::host
