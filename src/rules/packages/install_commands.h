// Commands that change an environment and keep its other pins.
#pragma once

#include <string>
#include <vector>

#include "loader/gpu_packages.h"

namespace cuvet {

bool is_conda(const InstalledPackage& package);

// With the installer that `like` came by: pip, uv or conda. Only `flags` is not quoted.
std::string install_command(const InstalledPackage& like,
                            const std::vector<std::string>& requirements,
                            std::string_view flags = "");
std::string uninstall_command(const std::vector<const InstalledPackage*>& packages);
std::string reinstall_command(const InstalledPackage& package);

// "torch==2.9.0": the version that is installed, of any build.
std::string as_installed(const InstalledPackage& package);

// The name, with every bound that installed packages put on it, and those of `asker`'s extras.
std::string within_pins(const Environment& environment, const std::string& name,
                        const InstalledPackage* asker = nullptr);

bool is_exact(const Requirement& requirement);

// A package that ties this one to its version, or null.
const Demand* exact_pin_on(const Environment& environment, const InstalledPackage& package);

// The flag for the index that has a package's builds for a CUDA, and its local label: "cu128".
std::string build_label(Version cuda);
std::string index_flag(const KnownPackage& known, Version cuda);

// The CUDA that the environment's PyTorch was built with.
std::optional<Version> cuda_of_pytorch(const GpuPackage& beside, const Tree& tree);

// "export LD_LIBRARY_PATH=...", with the folders in front.
std::string library_path_command(const std::vector<std::string>& folders);

}  // namespace cuvet
