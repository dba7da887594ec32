// One side of a comparison of environments: its packages, and who holds which binary.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "package/inventory.h"

namespace cuvet {

struct HeldPackage {
  std::string version;    // With a conda package's build. Several, if an image has several Pythons.
  bool required = false;  // By another package, rather than installed for its own sake.
  bool has_gpu_code = false;
};

class Holdings {
 public:
  // Nothing for a release: a file, a wheel, one package, or a folder that is more than an
  // environment.
  static std::optional<Holdings> of(const Inventories& inventories);

  const Inventories& inventories() const { return inventories_; }
  const std::map<std::string, HeldPackage>& packages() const { return packages_; }

  // A file of no package is its own owner, under its path in the input.
  const std::string& owner_of(const Binary& binary) const { return owners_.at(&binary); }
  bool holds(const Binary& binary) const { return owners_.contains(&binary); }

  // The library with this soname or file name: that of `owner`, if it has one. May be null.
  const Binary* library(const std::string& name, const std::string& owner) const;

 private:
  Inventories inventories_;
  std::map<std::string, HeldPackage> packages_;
  std::map<const Binary*, std::string> owners_;
  std::map<std::string, std::vector<const Binary*>, std::less<>> by_name_;
};

// Whether it has GPU code or a CUDA runtime.
inline bool uses_gpu(const Binary& binary) {
  return !binary.contents.fatbins.empty() || binary.contents.runtime;
}

}  // namespace cuvet
