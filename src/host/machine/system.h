// What kind of system a machine is, and whether a kernel module can be built and loaded on it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/machine/machine.h"

namespace cuvet::host {

struct Package {
  std::string name;
  std::string version;
};

struct System {
  explicit System(const Machine& machine);

  std::string kernel;            // Its release, or "".
  std::string distribution_ids;  // ID, and then ID_LIKE.
  std::string distribution_release;
  std::vector<std::string> boot_options;
  std::vector<std::string> modules;        // Loaded.
  std::vector<std::string> module_config;  // The lines of modprobe.d, each after "FILE: ".
  std::vector<Package> packages;           // NVIDIA's, where dpkg or pacman lists them.
  bool container = false;
  bool wsl = false;

  // Whether the module files that this system shows are those of its kernel.
  bool owns_kernel() const { return !container && !wsl; }

  // The setting that keeps a module from being loaded, or "".
  std::string blacklisting(std::string_view module) const;
};

std::string module_folder(const Machine& machine, const std::string& kernel);
bool has_headers(const Machine& machine, const std::string& kernel);

struct Compilers {
  std::string of_kernel;  // gcc's major version, "clang" or "".
  std::string installed;  // That one if it is there, else the newest gcc, else "".

  bool can_build() const;
  std::string describe() const;
};

Compilers find_compilers(const Machine& machine);

struct Signing {
  std::string enforced_by;  // The setting that makes the kernel refuse unsigned modules, or "".
  std::string key;          // The certificate that DKMS or akmods signs with, or "".
  std::optional<bool> enrolled;
};

Signing find_signing(const Machine& machine, const System& system);

}  // namespace cuvet::host
