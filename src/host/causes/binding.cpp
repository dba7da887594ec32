// The module loads, but does not get the GPU.

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "host/causes/inquiry.h"
#include "report/rules/host.h"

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

// Whether NVIDIA's driver has some GPU, so that leaving another to a different driver may be meant.
bool drives_some_gpu(const Facts& facts) {
  return facts.has(Sign::gpu_works) || facts.has(Sign::driver_in_use, "nvidia") ||
         facts.has(Sign::driver_loading);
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
  else if (drives_some_gpu(inquiry.facts))
    finding.severity = Severity::warning;
}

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
      !missed.empty() || (!drives_some_gpu(facts) && (skipped || facts.has(Sign::libcuda)));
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

// GPUs that sysfs shows and that nothing was seen to use, where `test` holds for their chips.
template <class Test>
Clues idle_gpus_where(const Inquiry& inquiry, const Test& test) {
  return filtered(inquiry.standing(Sign::gpu_id), [&](const Clue* id) {
    const Clue* driver = inquiry.facts.latest(Sign::driver_in_use, id->gpu);
    const auto chip = inquiry.chip(id->gpu);
    return driver != nullptr && (driver->value.empty() || driver->value == "nvidia") &&
           inquiry.facts.latest(Sign::gpu_works, id->gpu) == nullptr && chip && test(*chip);
  });
}

std::optional<int> branch_of(const Inquiry& inquiry) {
  const auto version = Version::parse(inquiry.driver_version());
  return version ? std::optional(version->major) : std::nullopt;
}

void check_too_old(Inquiry& inquiry) {
  const auto branch = branch_of(inquiry);
  const auto dropped = [&](const Chip& chip) {
    return chip.last_driver && branch > chip.last_driver;
  };
  Clues faults = inquiry.standing(Sign::legacy_gpu) + idle_gpus_where(inquiry, dropped);
  for (const Clue* clue :
       inquiry.standing(Sign::not_supported) + inquiry.standing(Sign::open_refuses))
    if (const auto chip = inquiry.chip(clue->gpu); chip && dropped(*chip)) faults.push_back(clue);
  if (faults.empty()) return;
  const int last = faults[0]->sign == Sign::legacy_gpu ? faults[0]->number()
                                                       : inquiry.suitable_driver(faults).branch;
  Finding& finding = inquiry.report(
      rule::gpu_too_old, faults,
      inquiry.standing(Sign::load_abandoned) + inquiry.facts.all(Sign::driver_tried),
      fmt::format("This driver has dropped {}: the last branch that supports it is {}.",
                  inquiry.name(faults), last),
      {fmt::format("install branch {} with the proprietary module, keep the packages on that "
                   "branch, and reboot",
                   last),
       inquiry.remedies.install_driver({last, false})});
  if (!inquiry.facts.has(Sign::kernel_ran)) return;
  finding.severity = Severity::warning;
  finding.fix += "; that branch must also support the GPUs that work now";
}

// The driver says the same of a supported GPU that it cannot read properly, so the id decides.
void check_too_new(Inquiry& inquiry) {
  const auto branch = branch_of(inquiry);
  const auto unknown_to_it = [&](const Chip& chip) { return branch && branch < chip.first_driver; };
  Clues faults = idle_gpus_where(inquiry, unknown_to_it);
  for (const Clue* clue : inquiry.standing(Sign::not_supported)) {
    // Products keep appearing for two years or so after their architecture does.
    constexpr int product_span = 45;
    const auto chip = inquiry.chip(clue->gpu);
    const bool long_supported =
        chip && branch && *branch > chip->first_driver.value_or(0) + product_span;
    if (!long_supported && !inquiry.explains(*clue)) faults.insert(faults.begin(), clue);
  }
  if (faults.empty()) return;
  const auto chip = inquiry.chip(faults[0]->gpu);
  const bool known = chip && unknown_to_it(*chip);
  inquiry.report(
      rule::gpu_too_new, faults, inquiry.facts.all(Sign::driver_tried),
      fmt::format(
          "{} does not know {}{}.", branch ? "Driver " + inquiry.driver_version() : "This driver",
          inquiry.name(faults),
          known ? fmt::format(", which needs branch {} or later", chip->first_driver.value_or(0))
                : ""),
      {"install a newer driver with the open module, and reboot",
       known ? inquiry.remedies.install_driver(inquiry.suitable_driver(faults)) : Commands{}});
}

void check_flavour(Inquiry& inquiry) {
  const std::string flavour = inquiry.facts.value(Sign::module_flavour);
  const auto unexplained = [&](const Clues& clues) {
    return filtered(
        clues, [&](const Clue* clue) { return clue->gpu.empty() || !inquiry.explains(*clue); });
  };
  const Clues need_open = unexplained(inquiry.standing(Sign::needs_open) +
                                      idle_gpus_where(inquiry, [&](const Chip& chip) {
                                        return chip.open_only && flavour == "proprietary";
                                      }));
  if (!need_open.empty())
    inquiry.report(
        rule::open_module_required, need_open,
        inquiry.standing(Sign::init_failed) + inquiry.facts.all(Sign::module_flavour),
        fmt::format("The proprietary kernel module is loaded, and only the open one can drive {}.",
                    inquiry.name(need_open)),
        {"install the open flavour of the same driver, and reboot",
         inquiry.remedies.install_driver({inquiry.suitable_driver(need_open).branch, true})});

  // The text has also been printed for GPUs that do have a GSP, in confidential virtual machines.
  const Clues refused = filtered(inquiry.standing(Sign::open_refuses), [&](const Clue* clue) {
    const auto chip = inquiry.chip(clue->gpu);
    return !chip || !chip->has_gsp;
  });
  const Clues need_closed = unexplained(refused + idle_gpus_where(inquiry, [&](const Chip& chip) {
                                          return !chip.has_gsp && flavour == "open";
                                        }));
  if (need_closed.empty()) return;
  constexpr int last_without_gsp = 580;
  const int branch = std::min(inquiry.suitable_driver(need_closed).branch, last_without_gsp);
  inquiry.report(
      rule::proprietary_module_required, need_closed, inquiry.facts.all(Sign::module_flavour),
      fmt::format("The open kernel module cannot drive {}: it needs the GSP that came with Turing.",
                  inquiry.name(need_closed)),
      {"install the proprietary flavour, of branch 580 or older, and reboot",
       inquiry.remedies.install_driver({branch, false})});
}

void check_address_space(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  Clues faults = inquiry.standing(Sign::bar_invalid) + inquiry.standing(Sign::bar_empty);
  // The kernel often fails once and succeeds on a second pass, and it says this of any device.
  const Clues failures = faults + inquiry.standing(Sign::probe_failed) +
                         inquiry.standing(Sign::init_failed) +
                         inquiry.standing(Sign::silent_at_probe);
  for (const Clue* clue : inquiry.standing(Sign::bar_unassigned)) {
    const auto same_bar = [&](const Clue* other) {
      return other->gpu == clue->gpu && other->value == clue->value && other->last > clue->last;
    };
    const bool failed =
        any_of(failures, [&](const Clue* other) { return other->gpu == clue->gpu; }) ||
        (facts.latest(Sign::gpu_id, clue->gpu) != nullptr && !drives_some_gpu(facts));
    if (failed && !any_of(facts.all(Sign::bar_assigned), same_bar)) faults.push_back(clue);
  }
  if (faults.empty()) return;
  inquiry.report(
      rule::bar_assignment_failed, faults, {},
      fmt::format(
          "The machine found no address space for the memory of {}. The driver is not at fault.",
          inquiry.name(faults)),
      {"switch on Above 4G Decoding in the firmware, or give a virtual machine UEFI and a "
       "larger 64-bit MMIO window; if that is not enough, try pci=realloc for one boot"});
}

void check_interrupt(Inquiry& inquiry) {
  const Clues options = inquiry.facts.all(Sign::boot_option);
  Clues faults = inquiry.standing(Sign::no_irq) + inquiry.nvml_errors(11);
  // Any device that no driver has enabled may show 0.
  if (!options.empty() || inquiry.facts.has(Sign::module_loaded, "nvidia"))
    for (const Clue* clue : inquiry.standing(Sign::irq_zero))
      if (!inquiry.explains(*clue)) faults.push_back(clue);
  if (faults.empty()) return;
  inquiry.report(
      rule::no_irq, faults, options,
      fmt::format("No interrupt is routed to {}. The BIOS settings that the driver suggests are "
                  "rarely the answer.",
                  inquiry.name(faults)),
      {options.empty()
           ? "in a virtual machine, use a hypervisor that gives the device INTx or MSI-X; "
             "otherwise boot without acpi=off and noapic, and update the firmware"
           : fmt::format("take {} off the kernel's command line, and reboot",
                         listed(map_to(options, &Clue::value)))});
}

Clues failed_inits(const Inquiry& inquiry, std::string Clue::*part, std::string_view code) {
  return filtered(inquiry.standing(Sign::init_failed),
                  [&](const Clue* clue) { return clue->*part == code; });
}

void check_power(Inquiry& inquiry) {
  const Clues faults = inquiry.standing(Sign::no_power) +
                       failed_inits(inquiry, &Clue::detail, "0x1c") + inquiry.nvml_errors(8);
  if (faults.empty()) return;
  inquiry.report(
      rule::power_cable_missing, faults, {},
      fmt::format("The auxiliary power of {} is not connected.", inquiry.name(faults)),
      {"switch the machine off and fit the right cable: many data-centre cards take an 8-pin "
       "EPS (CPU) cable, not a PCIe one"});
}

void check_firmware(Inquiry& inquiry) {
  const Facts& facts = inquiry.facts;
  // The proprietary module falls back on running without it, and an initramfs may lack a file
  // that is there a moment later. So something must also fail.
  const Clues missing = filtered(facts.all(Sign::firmware_missing), [&](const Clue* clue) {
    const bool failed = any_of(inquiry.standing(Sign::init_failed),
                               [&](const Clue* init) { return init->shares_gpu(*clue); });
    if (failed) return true;
    if (facts.follows(Sign::gpu_works, *clue) || facts.follows(Sign::gpu_started, *clue))
      return false;
    // An upgrade takes away the old version's files while the old module still runs.
    if (clue->detail == "files") return facts.has(Sign::versions_agree);
    return facts.value(Sign::module_flavour) != "proprietary" || !inquiry.symptoms().empty();
  });
  const Clues faults = missing + failed_inits(inquiry, &Clue::value, "0x61");
  if (faults.empty()) return;
  const std::string version = faults[0]->sign == Sign::firmware_missing && !faults[0]->value.empty()
                                  ? faults[0]->value
                                  : inquiry.driver_version();
  inquiry.report(
      rule::gsp_firmware_missing, faults, {},
      fmt::format(
          "The driver cannot start {}: its firmware is missing from /lib/firmware/nvidia/{}.",
          inquiry.name(faults), version),
      {"install the firmware package of exactly the driver's version, rebuild the initramfs and "
       "reboot",
       inquiry.remedies.rebuild_initramfs()});
}

// The two numbers of "RmInitAdapter failed! (stage:status:line)", as the open module defines them.
constexpr std::pair<std::string_view, std::string_view> init_stages[] = {
    {"0x10", "setting up registers"},     {"0x11", "checking the system"},
    {"0x22", "attaching the GPU"},        {"0x23", "preparing the GPU"},
    {"0x24", "initialising its state"},   {"0x25", "loading its state"},
    {"0x26", "configuring DMA"},          {"0x30", "reading the video BIOS"},
    {"0x31", "reading the video BIOS"},   {"0x32", "reading the video BIOS"},
    {"0x60", "choosing firmware"},        {"0x62", "starting the GSP firmware"},
    {"0x63", "starting the GSP firmware"}};
constexpr std::pair<std::string_view, std::string_view> init_statuses[] = {
    {"0x25", "invalid data"},  {"0x40", "invalid state"},  {"0x51", "out of memory"},
    {"0x56", "not supported"}, {"0x62", "reset required"}, {"0x65", "time-out"},
    {"0x72", "memory error"},  {"0xffff", "generic error"}};

std::string decode_init(const Clue& clue) {
  std::string text;
  for (const auto& [code, meaning] : init_stages)
    if (clue.value == code) text += fmt::format(" while {}", meaning);
  for (const auto& [code, meaning] : init_statuses)
    if (clue.detail == code) text += fmt::format(" ({})", meaning);
  return text;
}

}  // namespace

void check_binding(Inquiry& inquiry) {
  check_rivals(inquiry);
  check_address_space(inquiry);
  check_too_old(inquiry);
  check_too_new(inquiry);
  check_flavour(inquiry);
  check_interrupt(inquiry);
  check_power(inquiry);
  check_firmware(inquiry);
}

// The last resort: this line follows most of the other causes.
void check_adapter(Inquiry& inquiry) {
  const Clues faults =
      filtered(inquiry.standing(Sign::init_failed) + inquiry.xids_of(rule::adapter_init_failed),
               [&](const Clue* clue) {
                 return !inquiry.explains(*clue) &&
                        inquiry.facts.latest(Sign::kernel_ran, clue->gpu) == nullptr;
               });
  if (faults.empty()) return;
  inquiry.report(
      rule::adapter_init_failed, faults, {},
      fmt::format("The driver could not start {}{}. Nothing here shows why.", inquiry.name(faults),
                  decode_init(*faults[0])),
      {"switch the machine off and on, as a reboot leaves the card powered; if it fails again, "
       "read the whole log, and then try the card in another slot or machine",
       {"sudo dmesg | cuvet doctor -"}});
}

}  // namespace cuvet::host
