// The driver's libraries and firmware, which must be of the loaded module's version.

#include "base/lists.h"
#include "base/path.h"
#include "base/soname.h"
#include "base/text.h"
#include "binary/elf/ld_cache.h"
#include "host/machine/survey.h"

namespace cuvet::host {
namespace {

// What ldconfig found or, in a copy that lacks its cache, what it would find.
std::vector<std::string> ldconfig_paths(const Machine& machine, std::string_view name) {
  std::vector<std::string> paths;
  if (const auto file = machine.bytes("/etc/ld.so.cache")) {
    try {
      for (const auto& [soname, path] : read_ld_cache(Bytes(*file)))
        if (soname == name && !contains(path, "i386") && !contains(path, "lib32"))
          paths.push_back(path);
      return paths;
    } catch (const Error& error) {
      machine.note_unread(fmt::format("/etc/ld.so.cache: {}", error.what()));
    }
  }
  for (const std::string& file : machine.tree().matching("/etc/ld.so.conf.d/*.conf")) {
    const std::string text = machine.text(file);
    for (const std::string_view line : split(text, "\n"))
      if (trim(line).starts_with('/')) paths.push_back(join_path(trim(line), name));
  }
  return paths;
}

std::string find_driver_library(const Machine& machine, std::string_view name) {
  std::vector<std::string> paths;
  if (const std::string* setting = machine.variable("LD_LIBRARY_PATH"))
    for (const std::string_view folder : split(*setting, ":;"))
      paths.push_back(join_path(folder, name));
  append(paths, ldconfig_paths(machine, name));
  for (const char* folder :
       {"/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu", "/usr/lib64", "/usr/lib"})
    paths.push_back(join_path(folder, name));
  const std::string* found =
      first_where(paths, [&](const std::string& path) { return machine.tree().is_file(path); });
  return found != nullptr ? *found : "";
}

bool is_stub_path(const Machine& machine, const std::string& path) {
  return !path.empty() &&
         (contains(path, "/stubs/") || contains(machine.real_path(path), "/stubs/"));
}

void survey_firmware(const Machine& machine, const std::string& running, Timeline& timeline) {
  const bool open = contains(machine.text("/proc/driver/nvidia/version"), "Open Kernel");
  const std::string folder = "/lib/firmware/nvidia/" + running;
  if (open && machine.exists("/lib/firmware") && machine.names_in(folder).empty() &&
      machine.names_in("/lib/firmware/updates/nvidia/" + running).empty())
    timeline.observe(Sign::firmware_missing, folder + " is absent or empty", running, "files");
}

}  // namespace

std::string observe_library(const Machine& machine, Sign sign, const std::string& path,
                            Timeline& timeline) {
  const std::string real = machine.real_path(path);
  std::string version(driver_release_of(real));
  const std::string text = fmt::format("{} is {}", file_name(path), real.empty() ? path : real);
  timeline.observe(sign, text, path, version);
  if (is_stub_path(machine, path))
    timeline.observe(Sign::stub_loaded, text, std::string(parent_path(path)));
  if (sign == Sign::libcuda && contains(real, "/compat/"))
    timeline.observe(Sign::compat_folder, text, std::string(parent_path(path)), version);
  return version;
}

void survey_libraries(const Machine& machine, const System& system, const std::string& running,
                      Timeline& timeline) {
  const std::string cuda = find_driver_library(machine, "libcuda.so.1");
  const std::string nvml = find_driver_library(machine, "libnvidia-ml.so.1");
  std::vector<std::string> versions;
  if (!cuda.empty()) add_once(versions, observe_library(machine, Sign::libcuda, cuda, timeline));
  if (!nvml.empty()) add_once(versions, observe_library(machine, Sign::libnvml, nvml, timeline));
  // Some programs ask for the bare name, which is the only one that the toolkit's stub has.
  const std::string bare = find_driver_library(machine, "libcuda.so");
  if (is_stub_path(machine, bare))
    timeline.observe(Sign::stub_folder, "libcuda.so is " + bare, std::string(parent_path(bare)),
                     "first");

  if (const std::string* visible = machine.variable("CUDA_VISIBLE_DEVICES"))
    timeline.observe(Sign::visible_devices, fmt::format("CUDA_VISIBLE_DEVICES='{}'", *visible),
                     *visible);
  if (running.empty() && !system.wsl) return;
  if (cuda.empty() && machine.exists("/etc/ld.so.conf.d"))
    timeline.observe(Sign::libcuda_missing, "libcuda.so.1 is on no library path", "files");
  if (running.empty()) return;

  if (versions == std::vector{running})
    timeline.observe(Sign::versions_agree, "");
  else if (system.owns_kernel() && !versions.empty())
    survey_module_file(machine, system, timeline);
  if (system.owns_kernel()) survey_firmware(machine, running, timeline);
}

}  // namespace cuvet::host
