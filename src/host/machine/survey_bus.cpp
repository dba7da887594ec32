#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "host/machine/survey.h"

namespace cuvet::host {
namespace {

// Below this, NVIDIA's "other bridges" are parts of old chipsets.
constexpr std::string_view first_nvswitch_id = "0x1ac2";

// The registers are in BAR 0. The window on memory is BAR 1, or BAR 2 where BAR 0 takes two slots.
bool lacks_address_space(std::string_view resource) {
  const auto rows = split(resource, "\n");
  const auto is_empty = [&](size_t bar) {
    return rows[bar].substr(0, rows[bar].find(' ')).find_first_not_of("0x") == std::string::npos;
  };
  return rows.size() >= 3 && (is_empty(0) || (is_empty(1) && is_empty(2)));
}

// Returns the name of its driver.
std::string survey_gpu(const Machine& machine, const std::string& folder, Timeline& timeline) {
  const std::string gpu = pci_address(file_name(folder));
  const auto read = [&](const char* name) { return machine.text(join_path(folder, name)); };
  const auto observe = [&](Sign sign, const std::string& text, const std::string& value = "") {
    timeline.observe_gpu(gpu, sign, fmt::format("{}/{}", folder, text), value);
  };

  const std::string id = replace_all(read("device"), "0x", "");
  observe(Sign::gpu_id, "device is 0x" + id, id);
  std::string driver = lower_case(machine.link_name(folder + "/driver"));
  observe(Sign::driver_in_use, "driver is " + (driver.empty() ? "absent" : driver), driver);

  // A GPU that is powered down to save energy reads as all ones too.
  const bool asleep =
      read("power/runtime_status") == "suspended" || read("power_state") == "D3cold";
  if (!asleep && machine.bytes(folder + "/config", 4) == "\xff\xff\xff\xff")
    observe(Sign::gpu_lost, "config reads as all ones");
  if (lacks_address_space(read("resource")))
    observe(Sign::bar_empty, "resource shows a BAR without an address");
  if (driver.empty() && read("irq") == "0") observe(Sign::irq_zero, "irq is 0");

  const std::string port(parent_path(machine.real_path(folder)));
  const std::string lanes = machine.text(port + "/max_link_width");
  if (parse_number<int>(lanes) > 0)
    timeline.observe_gpu(gpu, Sign::slot_width, "the slot has " + lanes + " lanes", lanes);
  return driver;
}

}  // namespace

Bus survey_bus(const Machine& machine, Timeline& timeline) {
  const std::string devices = "/sys/bus/pci/devices";
  Bus bus{.nvswitch = !machine.names_in("/proc/driver/nvidia-nvswitch/devices").empty()};
  for (const std::string& address : machine.names_in(devices)) {
    const std::string folder = join_path(devices, address);
    const bool virtual_function = !machine.link_name(folder + "/physfn").empty();
    if (machine.text(folder + "/vendor") != "0x10de" || virtual_function) continue;
    const std::string kind = machine.text(folder + "/class");
    bus.nvswitch |= kind.starts_with("0x0680") &&
                    machine.text(folder + "/device") >= first_nvswitch_id &&
                    machine.link_name(folder + "/driver") != "vfio-pci";
    if (!kind.starts_with("0x03")) continue;
    const std::string driver = survey_gpu(machine, folder, timeline);
    ++bus.gpus;
    bus.free_gpus += driver != "vfio-pci" && driver != "pci-stub" ? 1 : 0;
  }
  if (bus.nvswitch) timeline.observe(Sign::nvswitch, "the machine has NVSwitches");
  return bus;
}

}  // namespace cuvet::host
