#include "host/machine/survey.h"

#include "base/lists.h"
#include "base/text.h"

namespace cuvet::host {
namespace {

void survey_kind(const Machine& machine, const System& system, Timeline& timeline) {
  if (!system.kernel.empty())
    timeline.observe(Sign::kernel_release, "kernel " + system.kernel, system.kernel);
  if (!system.distribution_ids.empty())
    timeline.observe(Sign::distribution, "", system.distribution_ids, system.distribution_release);
  if (system.container) timeline.observe(Sign::in_container, "this is a container");
  for (const std::string& option : system.boot_options) {
    if (option == "acpi=off" || option == "noapic" || option == "pci=noacpi")
      timeline.observe(Sign::boot_option, "/proc/cmdline: " + option, option);
    if (glob_match("vfio[-_]pci.ids=*10de:*", lower_case(option)))
      timeline.observe(Sign::vfio_claims, "/proc/cmdline: " + option);
  }
  for (const std::string& line : system.module_config)
    if (glob_match("*: options vfio[-_]pci *ids=*10de:*", lower_case(line)))
      timeline.observe(Sign::vfio_claims, line);
  for (const Package& package : system.packages)
    timeline.observe(Sign::package,
                     fmt::format("{} {} is installed", package.name, package.version), package.name,
                     package.version);
  const std::string sleeps = machine.text("/sys/power/suspend_stats/success");
  if (parse_number<int>(sleeps) > 0)
    timeline.observe(Sign::resumed, "/sys/power/suspend_stats/success is " + sleeps, "files");
}

// Returns the version of the loaded module, or "".
std::string survey_loaded_module(const Machine& machine, const System& system, Timeline& timeline) {
  for (const std::string& name : system.modules)
    if (name.starts_with("nvidia"))
      timeline.observe(Sign::module_loaded, "the module " + name + " is loaded", name);
  const std::string file = machine.text("/proc/driver/nvidia/version");
  const std::string banner = file.substr(0, file.find('\n'));
  std::string version = machine.text("/sys/module/nvidia/version");
  for (const std::string_view word : split(banner, " "))
    if (version.empty() && contains(word, ".") && Version::parse(word)) version = word;
  if (!Version::parse(version)) return "";
  timeline.observe(Sign::driver_version, "the loaded module is " + version, version);
  if (!banner.empty()) {
    const std::string flavour = contains(banner, "Open Kernel") ? "open" : "proprietary";
    timeline.observe(Sign::module_flavour, "the loaded module is the " + flavour + " one", flavour);
  }
  return version;
}

void survey_device_nodes(const Machine& machine, const System& system, Timeline& timeline) {
  for (const std::string& name : machine.names_in("/dev"))
    if (name.starts_with("nvidia") || name == "dxg")
      timeline.observe(Sign::device_node, "/dev/" + name + " exists", name);
  if (!has(system.modules, "nvidia")) return;

  // The first CUDA program makes the node, if it can run the setuid nvidia-modprobe.
  if (machine.exists("/dev/nvidiactl") && !machine.exists("/dev/nvidia-uvm")) {
    const bool made_on_demand = !system.container && !machine.program("nvidia-modprobe").empty();
    timeline.observe(made_on_demand ? Sign::uvm_absent : Sign::uvm_broken,
                     "there is /dev/nvidiactl, and no /dev/nvidia-uvm");
  }
  const auto major = machine.device_major("/dev/nvidia-uvm");
  const std::string devices = machine.text("/proc/devices");
  for (const std::string_view line : split(devices, "\n")) {
    const auto words = split(line, " ");
    if (major && words.size() == 2 && words[1] == "nvidia-uvm" &&
        parse_number<unsigned>(words[0]) != major)
      timeline.observe(
          Sign::uvm_broken,
          fmt::format("/dev/nvidia-uvm has major number {}, and /proc/devices gives {}", *major,
                      words[0]));
  }
}

}  // namespace

void survey_files(const Machine& machine, const System& system, Timeline& timeline) {
  survey_kind(machine, system, timeline);
  const Bus bus = survey_bus(machine, timeline);
  const std::string running = survey_loaded_module(machine, system, timeline);
  survey_device_nodes(machine, system, timeline);
  const bool jetson = machine.exists("/etc/nv_tegra_release");
  if (bus.gpus == 0 && running.empty() && !system.wsl && !jetson) {
    // A copy without sysfs cannot tell.
    if (machine.is_live() || machine.exists("/sys/bus/pci/devices"))
      timeline.observe(Sign::no_gpu_on_bus, "/sys/bus/pci/devices lists no NVIDIA GPU");
    else
      machine.note_unread("/sys/bus/pci/devices: it was not copied");
  }
  if (bus.free_gpus > 0 && !has(system.modules, "nvidia"))
    survey_unloaded_module(machine, system, timeline);
  if (!jetson) survey_libraries(machine, system, running, timeline);
  survey_services(machine, system, bus, timeline);
}

}  // namespace cuvet::host
