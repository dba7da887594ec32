// Commands as one distribution spells them. Where it is not known, there are none.
#pragma once

#include <string>
#include <vector>

#include "host/facts.h"

namespace cuvet::host {

using Commands = std::vector<std::string>;

Commands operator+(Commands first, const Commands& second);

enum class Family { unknown, debian, ubuntu, rhel, arch };

constexpr int first_open_branch = 515;
constexpr int first_open_by_default = 560;
constexpr int last_branch_without_gsp = 580;  // For GPUs before Turing.

struct DriverChoice {
  int branch;
  bool open;
};

class Remedies {
 public:
  // From os-release, or else from the name of a kernel.
  explicit Remedies(const Facts& facts);

  Family family() const { return family_; }
  bool wsl() const { return wsl_; }

  // Names of packages.
  std::vector<std::string> header_packages(const std::string& kernel) const;
  std::vector<std::string> compiler_packages(const std::string& compiler) const;
  std::vector<std::string> driver_packages(DriverChoice driver) const;

  std::vector<std::string> fabric_manager_packages(int branch) const;

  Commands install(const std::vector<std::string>& packages) const;
  Commands remove(const std::vector<std::string>& packages) const;

  // Writes to packages.txt, or the folder packages/, what an offline machine must be given.
  Commands list_downloads(const std::vector<std::string>& packages) const;

  // What must come before the driver's packages can be had.
  Commands select_branch(DriverChoice driver) const;
  Commands install_driver(DriverChoice driver) const;
  Commands install_fabric_manager(const std::string& version) const;

  Commands build_modules(const std::string& kernel) const;
  Commands rebuild_initramfs() const;
  Commands blacklist(const std::vector<std::string>& modules) const;
  Commands enrol_key(const std::string& key) const;

 private:
  Family family_ = Family::unknown;
  bool has_streams_ = true;  // dnf's modules, which RHEL 10 and Fedora have dropped.
  bool fedora_ = false;
  bool wsl_ = false;
};

}  // namespace cuvet::host
