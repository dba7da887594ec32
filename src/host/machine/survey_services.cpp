// Fabric Manager and the container runtime.

#include "base/lists.h"
#include "base/text.h"
#include "host/machine/survey.h"

namespace cuvet::host {
namespace {

bool is_running(const Machine& machine, std::string_view program) {
  constexpr size_t longest_name = 15;
  return any_of(machine.names_in("/proc"), [&](const std::string& pid) {
    return is_digit(pid[0]) &&
           machine.text("/proc/" + pid + "/comm") == program.substr(0, longest_name);
  });
}

void survey_fabric_manager(const Machine& machine, Timeline& timeline) {
  if (is_running(machine, "nv-fabricmanager"))
    timeline.observe(Sign::fabric_up, "nv-fabricmanager is running");
  else if (machine.link_name("/etc/systemd/system/nvidia-fabricmanager.service") == "null")
    timeline.observe(Sign::fabric_down, "nvidia-fabricmanager.service is masked");
  else if (machine.program("nv-fabricmanager").empty())
    timeline.observe(Sign::fabric_down, "nv-fabricmanager is not installed");
  else if (machine.exists("/proc/1/comm"))
    timeline.observe(Sign::fabric_down, "nv-fabricmanager is not running");
  else
    machine.note_unread("the list of processes, to see whether Fabric Manager runs");
}

void survey_container_runtime(const Machine& machine, Timeline& timeline) {
  const bool toolkit = !machine.program("nvidia-container-runtime-hook").empty() ||
                       !machine.program("nvidia-container-runtime").empty();
  const bool cdi = any_of(std::array{"/etc/cdi", "/var/run/cdi", "/run/cdi"},
                          [&](const char* folder) { return !machine.names_in(folder).empty(); });
  const std::string daemon = machine.text("/etc/docker/daemon.json");
  if (!toolkit && (contains(daemon, "\"nvidia-container-runtime\"") ||
                   contains(daemon, "\"/usr/bin/nvidia-container-runtime\"")))
    timeline.observe(
        Sign::runtime_missing,
        "/etc/docker/daemon.json names nvidia-container-runtime, which is not installed");
  else if (!toolkit && !cdi && !machine.program("dockerd").empty())
    timeline.observe(Sign::toolkit_absent,
                     "there is dockerd, and no nvidia-container-runtime-hook");
  if (!toolkit) return;

  const bool docker = machine.exists("/run/docker.sock");
  if (docker) timeline.observe(Sign::root_docker, "/run/docker.sock exists");
  const std::string settings = "/etc/nvidia-container-runtime/config.toml";
  const std::string text = replace_all(machine.text(settings), " ", "");
  if (any_of(split(text, "\n"), [](auto line) { return line.starts_with("no-cgroups=true"); }))
    timeline.observe(Sign::no_cgroups, settings + ": no-cgroups = true");

  // Docker leaves cgroups to systemd by default wherever there is cgroup v2.
  const bool systemd = !contains(daemon, "cgroupfs") && machine.exists("/run/systemd/system") &&
                       machine.exists("/sys/fs/cgroup/cgroup.controllers");
  if (docker && systemd && !cdi && machine.exists("/dev/nvidiactl") &&
      machine.link_name("/dev/char/195:255").empty())
    timeline.observe(Sign::char_links_missing,
                     "systemd manages cgroups, and /dev/char/195:255 is absent");
}

}  // namespace

void survey_services(const Machine& machine, const System& system, const Bus& bus,
                     Timeline& timeline) {
  if (system.container || !has(system.modules, "nvidia")) return;
  if (bus.nvswitch) survey_fabric_manager(machine, timeline);
  survey_container_runtime(machine, timeline);
}

}  // namespace cuvet::host
