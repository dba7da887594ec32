// The module on disk, and why it is missing or not loaded.

#include "base/lists.h"
#include "base/path.h"
#include "base/text.h"
#include "host/machine/survey.h"
#include "host/text/log_reader.h"
#include "text/byte_stream.h"

namespace cuvet::host {
namespace {

using namespace std::string_view_literals;

struct ModuleFile {
  std::string path;
  std::string version;
  std::optional<bool> is_signed;
};

// Debian names it nvidia-current, nvidia-current-open, nvidia-tesla-470 and so on.
bool is_main_module(std::string_view path) {
  const std::string_view name = file_name(path);
  const auto parts = split(name.substr(0, name.find(".ko")), "-_");
  return contains(name, ".ko") && !parts.empty() && parts[0] == "nvidia" &&
         std::all_of(parts.begin() + 1, parts.end(), [](std::string_view part) {
           return is_digit(part[0]) || part == "current" || part == "open" || part == "tesla" ||
                  part == "legacy";
         });
}

// A module may be compressed, and 100 MB long. It streams past a small window.
void read_module_file(const Machine& machine, ModuleFile& module) {
  const Descriptor file = machine.open(module.path);
  if (!file) return;
  constexpr size_t step = 256 * kib;
  constexpr size_t overlap = 64;
  constexpr std::string_view version_key = "\0version="sv;
  ByteStream stream(file);
  std::string window;
  for (size_t got = step; got == step;) {
    window.erase(0, window.size() - std::min(window.size(), overlap));
    const size_t kept = window.size();
    window.resize(kept + step);
    got = stream.read(&window[kept], step);
    window.resize(kept + got);
    const void* key =
        ::memmem(window.data(), window.size(), version_key.data(), version_key.size());
    const std::string value =
        key != nullptr ? static_cast<const char*>(key) + version_key.size() : "";
    if (Version::parse(value)) module.version = value;
  }
  if (stream.damage().empty() && !window.empty())
    module.is_signed = window.ends_with("~Module signature appended~\n");
}

std::optional<ModuleFile> observe_module_file(const Machine& machine, const std::string& folder,
                                              Timeline& timeline) {
  const std::string index = machine.text(folder + "/modules.dep");
  for (const std::string_view line : split(index, "\n")) {
    const std::string_view path = line.substr(0, line.find(':'));
    if (!is_main_module(path)) continue;
    ModuleFile module{path.starts_with('/') ? std::string(path) : join_path(folder, path)};
    read_module_file(machine, module);
    timeline.observe(Sign::module_on_disk,
                     module.path + (module.version.empty() ? " exists" : " is " + module.version),
                     module.version);
    return module;
  }
  return std::nullopt;
}

// Returns whether DKMS has a driver to build.
bool survey_dkms(const Machine& machine, const System& system, Timeline& timeline) {
  bool found = false;
  for (const std::string& name : machine.names_in("/var/lib/dkms")) {
    if (!is_main_module(name + ".ko")) continue;
    for (const std::string& version : machine.names_in("/var/lib/dkms/" + name)) {
      if (!Version::parse(version)) continue;
      found = true;
      const std::string folder = fmt::format("/var/lib/dkms/{}/{}", name, version);
      timeline.observe(Sign::dkms_source, folder + " exists", version);
      // A failed build leaves its log here, until the next build for any kernel.
      const std::string log = machine.text(folder + "/build/make.log");
      if (contains(log, "kernel " + system.kernel + " "))
        read_log_text(log, folder + "/build/make.log", timeline);
    }
  }
  return found;
}

void survey_missing_module(const Machine& machine, const System& system, const std::string& folder,
                           Timeline& timeline) {
  timeline.observe(Sign::module_missing, folder + "/modules.dep lists no nvidia.ko", system.kernel);
  if (!survey_dkms(machine, system, timeline)) return;
  if (!has_headers(machine, system.kernel))
    timeline.observe(Sign::headers_missing, folder + "/build is absent or dangling", system.kernel);
  const Compilers compilers = find_compilers(machine);
  if (!compilers.can_build())
    timeline.observe(Sign::compiler_missing, compilers.describe(), compilers.of_kernel);
}

void survey_signature(const Machine& machine, const System& system, const ModuleFile& module,
                      Timeline& timeline) {
  const Signing signing = find_signing(machine, system);
  if (signing.enforced_by.empty()) return;
  if (!signing.key.empty()) timeline.observe(Sign::signing_key, "", signing.key);
  const bool built_here =
      contains(module.path, "/dkms/") || (contains(module.path, "/extra/") && !signing.key.empty());
  if (module.is_signed == false)
    timeline.observe(Sign::key_rejected,
                     fmt::format("{} is not signed, and {}", module.path, signing.enforced_by));
  else if (built_here && signing.enrolled == false)
    timeline.observe(Sign::key_rejected,
                     fmt::format("{} is not enrolled, and {}", signing.key, signing.enforced_by));
}

}  // namespace

void survey_module_file(const Machine& machine, const System& system, Timeline& timeline) {
  observe_module_file(machine, module_folder(machine, system.kernel), timeline);
}

void survey_unloaded_module(const Machine& machine, const System& system, Timeline& timeline) {
  if (machine.exists("/proc/modules"))
    timeline.observe(Sign::module_not_loaded, "/proc/modules lists no nvidia");
  if (!system.owns_kernel()) return;
  const std::string folder = module_folder(machine, system.kernel);
  if (!machine.bytes(folder + "/modules.dep", 1))
    return machine.note_unread(folder + "/modules.dep: without it the module cannot be looked for");
  const auto module = observe_module_file(machine, folder, timeline);
  if (!module) return survey_missing_module(machine, system, folder, timeline);
  survey_signature(machine, system, *module, timeline);
  if (const std::string setting = system.blacklisting("nvidia"); !setting.empty())
    timeline.observe(Sign::module_blacklisted, setting);
}

}  // namespace cuvet::host
