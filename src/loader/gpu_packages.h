// The packages of an input that have to do with the GPU, and why each is there.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "loader/system.h"
#include "python/import_walk.h"

namespace cuvet {

struct GpuPackage {
  enum class Kind : uint8_t {
    own_work,   // It holds GPU code, calls CUDA, or compiles kernels.
    cpu_build,  // Another build of it would.
    user,       // It has no GPU work but that of the packages that it uses.
    library,    // One of NVIDIA's. It counts only where another package loads it.
  };

  // How far it lies from what the user asked for.
  enum class Remove : uint8_t {
    none,    // No other package requires it, or it was named.
    direct,  // One of those requires it.
    far,
  };

  const InstalledPackage* installed;
  const PythonModules* modules = nullptr;  // Null for a program without a record.
  Kind kind = Kind::own_work;
  Remove remove = Remove::none;
  const Component* framework = nullptr;

  // Its failure is the install's: it was asked for, is a framework, or is imported by such.
  bool essential = true;

  std::vector<std::pair<std::string, const Binary*>> binaries;  // By the path that names each.
  ImportWalk walk;

  const std::string& name() const { return installed->name; }
  const Environment& environment() const { return modules->environment(); }
  bool owns(const Binary& binary) const;
  bool holds_kernels() const;

  // The major version of CUDA that it was built with, if its files tell.
  std::optional<int> cuda_major() const;

  // The files of its own that its import reads.
  std::vector<const SourceFacts*> sources() const;
};

// Whether a file holds GPU code or a CUDA runtime, or links one of NVIDIA's libraries.
bool touches_gpu(const Software& software, const Binary& binary);

// Whether a file writes PTX itself and hands it to the driver, which it opens by name.
bool generates_ptx(const Binary& binary);

// A library of NVIDIA's, as opposed to a framework's or an unknown one.
const Component* vendor_component(const Software& software, std::string_view library);

// With `only`, just the packages of those names and what they bring along.
void find_gpu_packages(const System& system, const PythonModules& modules,
                       const std::vector<std::string>& only, std::deque<GpuPackage>& packages);

}  // namespace cuvet
