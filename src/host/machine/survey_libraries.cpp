// The driver's libraries and firmware, which must be of the loaded module's version.

#include "base/lists.h"
#include "base/path.h"
#include "base/soname.h"
#include "base/text.h"
#include "host/machine/survey.h"
#include "loader/process.h"

namespace cuvet::host {
namespace {

// The files that the loader would try first for these names, or "". A copy of a machine that lacks
// its ld.so.cache is taken as an image is: ldconfig has yet to run.
std::vector<std::string> find_libraries(const Machine& machine,
                                        const std::vector<std::string>& names) {
  const bool has_cache = machine.exists("/etc/ld.so.cache");
  const Inventory nothing({.kind = has_cache ? Input::Kind::system : Input::Kind::image,
                           .tree = {std::shared_ptr<void>(), &machine.tree()}},
                          {});
  const std::string* path = machine.variable("LD_LIBRARY_PATH");
  const Software unknown;
  const cuvet::System system(nothing, {{"LD_LIBRARY_PATH", path != nullptr ? *path : ""}}, unknown);
  if (has_cache && system.cache().empty())
    machine.note_unread("/etc/ld.so.cache: it lists nothing");
  return map_to(names, [&](const std::string& name) {
    for (const uint16_t processor : {EM_X86_64, EM_AARCH64})
      for (const Candidate& file : Process(system, processor).candidates(name, std::nullopt))
        if (file.binary->contents.format != Format::foreign) return file.path;
    return std::string();
  });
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
  const auto found = find_libraries(machine, {"libcuda.so.1", "libnvidia-ml.so.1", "libcuda.so"});
  const std::string& cuda = found[0];
  const std::string& nvml = found[1];
  std::vector<std::string> versions;
  if (!cuda.empty()) add_once(versions, observe_library(machine, Sign::libcuda, cuda, timeline));
  if (!nvml.empty()) add_once(versions, observe_library(machine, Sign::libnvml, nvml, timeline));
  // Some programs ask for the bare name, which is the only one that the toolkit's stub has.
  const std::string& bare = found[2];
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
