#include "host/machine/system.h"

#include "base/lists.h"
#include "base/path.h"
#include "base/prose.h"
#include "base/text.h"

namespace cuvet::host {
namespace {

std::vector<std::string> words_of(std::string_view text) {
  return map_to(split(text, " \t\n"), [](std::string_view word) { return std::string(word); });
}

// The value of the line that starts with `key`.
std::string value_of(std::string_view text, std::string_view key) {
  for (std::string_view line : split(text, "\n"))
    if (consume(line, key)) return replace_all(replace_all(trim(line), "\"", ""), "'", "");
  return "";
}

std::string kernel_of(const Machine& machine) {
  std::string release = machine.text("/proc/sys/kernel/osrelease");
  const auto banner = words_of(machine.text("/proc/version"));
  if (release.empty() && banner.size() > 2) release = banner[2];
  const auto is_plain = [](char c) {
    return is_digit(c) || is_letter(c) || contains("._+-", {&c, 1});
  };
  return all_of(release, is_plain) ? release : "";
}

bool is_container(const Machine& machine) {
  for (const char* path : {"/.dockerenv", "/run/.containerenv", "/.singularity.d"})
    if (machine.exists(path)) return true;
  for (const char* name : {"container", "KUBERNETES_SERVICE_HOST", "ENROOT_PID"})
    if (machine.variable(name) != nullptr) return true;
  const std::string groups = machine.text("/proc/1/cgroup");
  return contains(groups, "kubepods") || contains(groups, "/docker") || contains(groups, "/lxc");
}

std::vector<std::string> read_module_config(const Machine& machine) {
  std::vector<std::string> lines;
  std::set<std::string> seen;  // A file hides its namesakes in later folders.
  for (const char* folder :
       {"/etc/modprobe.d", "/run/modprobe.d", "/usr/lib/modprobe.d", "/lib/modprobe.d"}) {
    for (const std::string& name : machine.names_in(folder)) {
      if (!name.ends_with(".conf") || !seen.insert(name).second) continue;
      const std::string path = join_path(folder, name);
      const std::string text = machine.text(path);
      for (const std::string_view line : split(text, "\n"))
        if (!trim(line).starts_with('#'))
          lines.push_back(path + ": " + joined(words_of(line), " "));
    }
  }
  return lines;
}

std::vector<Package> read_packages(const Machine& machine) {
  std::vector<Package> packages;
  const std::string status = machine.text("/var/lib/dpkg/status");
  for (size_t at = 0; at < status.size();) {
    const size_t end = std::min(status.find("\n\n", at), status.size());
    const std::string_view entry = trim(std::string_view(status).substr(at, end - at));
    at = end + 2;
    if (!contains(entry.substr(0, entry.find('\n')), "nvidia-") ||
        !value_of(entry, "Status:").ends_with(" installed"))
      continue;
    const std::string version = value_of(entry, "Version:");
    const std::string upstream = version.substr(version.find(':') + 1);
    packages.push_back({value_of(entry, "Package:"), upstream.substr(0, upstream.find('-'))});
  }
  for (const std::string& entry : machine.names_in("/var/lib/pacman/local")) {
    const size_t release = entry.rfind('-');
    const size_t version = entry.rfind('-', release - 1);
    if (entry.starts_with("nvidia-") && version < release)
      packages.push_back(
          {entry.substr(0, version), entry.substr(version + 1, release - version - 1)});
  }
  return packages;
}

// "12" for "... (x86_64-linux-gnu-gcc-12 (Ubuntu 12.3.0-1) 12.3.0, GNU ld ...".
std::string compiler_in_banner(std::string_view banner) {
  if (contains(banner, "clang version")) return "clang";
  const size_t name = banner.find("gcc");
  if (name == std::string_view::npos) return "";
  for (const std::string_view word : split(banner.substr(name), " ,()"))
    if (const auto version = Version::parse(word); version && contains(word, "."))
      return std::to_string(version->major);
  return "";
}

std::string efi_variable(const Machine& machine, std::string_view name) {
  const std::string folder = "/sys/firmware/efi/efivars";
  constexpr size_t attributes = 4;
  for (const std::string& file : machine.names_in(folder)) {
    if (!file.starts_with(std::string(name) + "-")) continue;
    const std::string content = machine.bytes(join_path(folder, file)).value_or("");
    return content.substr(std::min(attributes, content.size()));
  }
  return "";
}

}  // namespace

System::System(const Machine& machine)
    : kernel(kernel_of(machine)),
      boot_options(words_of(machine.text("/proc/cmdline"))),
      module_config(read_module_config(machine)),
      packages(read_packages(machine)),
      container(is_container(machine)),
      wsl(contains(lower_case(kernel), "microsoft") || machine.exists("/dev/dxg")) {
  std::string release = machine.text("/etc/os-release");
  if (release.empty()) release = machine.text("/usr/lib/os-release");
  distribution_ids = trim(value_of(release, "ID=") + " " + value_of(release, "ID_LIKE="));
  distribution_release = value_of(release, "VERSION_ID=");
  const std::string loaded = machine.text("/proc/modules");
  for (const std::string_view line : split(loaded, "\n"))
    modules.emplace_back(line.substr(0, line.find(' ')));
  if (machine.exists("/proc/driver/nvidia/version") || machine.exists("/sys/module/nvidia/version"))
    add_once(modules, "nvidia");
}

std::string System::blacklisting(std::string_view module) const {
  for (const std::string& line : module_config)
    if (line.ends_with(fmt::format(": blacklist {}", module)) ||
        line.ends_with(fmt::format(": alias {} off", module)) ||
        glob_match(fmt::format("*: install {} */bin/[tf]*", module), line))
      return line;
  for (const std::string& option : boot_options) {
    const auto parts = split(option, "=,");
    if (parts.size() > 1 && parts[0].ends_with("blacklist") && has(parts, module))
      return "/proc/cmdline: " + option;
  }
  return "";
}

std::string module_folder(const Machine& machine, const std::string& kernel) {
  const std::string usual = "/lib/modules/" + kernel;
  return !machine.exists(usual) && machine.exists("/usr" + usual) ? "/usr" + usual : usual;
}

bool has_headers(const Machine& machine, const std::string& kernel) {
  return machine.exists(module_folder(machine, kernel) + "/build");
}

// A newer gcc knows all the options that the kernel's build passes; an older one may not.
bool Compilers::can_build() const {
  return !installed.empty() && (of_kernel != "clang" || installed == of_kernel) &&
         parse_number<int>(installed) >= parse_number<int>(of_kernel);
}

std::string Compilers::describe() const {
  std::string here =
      installed.empty() ? "there is no gcc here" : "the newest here is gcc " + installed;
  if (of_kernel.empty()) return here;
  return fmt::format("the kernel was built by {}{}; {}", of_kernel == "clang" ? "" : "gcc ",
                     of_kernel, here);
}

Compilers find_compilers(const Machine& machine) {
  Compilers compilers{compiler_in_banner(machine.text("/proc/version"))};
  if (compilers.of_kernel == "clang" && !machine.program("clang").empty())
    return {"clang", "clang"};

  std::set<int> majors;
  for (const std::string& name : machine.names_in("/usr/bin"))
    if (const auto major =
            name.starts_with("gcc-") ? parse_number<int>(name.substr(4)) : std::nullopt)
      majors.insert(*major);
  if (majors.empty() && !machine.program("gcc").empty())
    for (const std::string& target : machine.names_in("/usr/lib/gcc"))
      for (const std::string& name : machine.names_in("/usr/lib/gcc/" + target))
        if (const auto version = Version::parse(name)) majors.insert(version->major);
  if (majors.contains(parse_number<int>(compilers.of_kernel).value_or(0)))
    compilers.installed = compilers.of_kernel;
  else if (!majors.empty())
    compilers.installed = std::to_string(*majors.rbegin());
  return compilers;
}

Signing find_signing(const Machine& machine, const System& system) {
  Signing signing;
  const std::string lockdown = machine.text("/sys/kernel/security/lockdown");
  // Arch's kernel, like the upstream one, does not lock down under Secure Boot.
  const bool locks_down = lockdown.empty() && !contains(system.distribution_ids, "arch");
  if (machine.text("/sys/module/module/parameters/sig_enforce") == "Y")
    signing.enforced_by = "/sys/module/module/parameters/sig_enforce is Y";
  else if (contains(lockdown, "[integrity]") || contains(lockdown, "[confidentiality]"))
    signing.enforced_by = "/sys/kernel/security/lockdown: " + lockdown;
  else if (locks_down && efi_variable(machine, "SecureBoot") == "\1")
    signing.enforced_by = "the EFI variable SecureBoot is 1";
  if (signing.enforced_by.empty()) return signing;

  for (const char* path : {"/var/lib/shim-signed/mok/MOK.der", "/var/lib/dkms/mok.pub",
                           "/etc/pki/akmods/certs/public_key.der"})
    if (signing.key.empty() && machine.exists(path)) signing.key = path;
  // The lists hold each certificate whole, in the DER form that these files have.
  const std::string owner_keys = machine.bytes("/sys/firmware/efi/mok-variables/MokListRT")
                                     .value_or(efi_variable(machine, "MokListRT"));
  const auto certificate = signing.key.empty() ? std::nullopt : machine.bytes(signing.key);
  if (certificate && !certificate->empty() && !owner_keys.empty())
    signing.enrolled = contains(owner_keys + efi_variable(machine, "db"), *certificate);
  return signing;
}

}  // namespace cuvet::host
