#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "platform/catalog.h"

namespace cuvet {

// A GPU to judge against: a product, or any GPU of one compute capability.
struct Gpu {
  std::string name;  // "H100 SXM", or "sm_90"
  Arch arch;
  const Architecture* architecture = nullptr;  // Null for a capability that we do not know.
  const GpuModel* model = nullptr;
  std::string segment;    // As in data/gpus.toml. It can be known where the model is not.
  bool reported = false;  // By a driver, which therefore knows it.

  bool operator==(const Gpu& other) const { return name == other.name && arch == other.arch; }

  // "H100 SXM (sm_90)"
  std::string label() const;
  std::optional<int> first_driver() const;
  std::optional<int> last_driver() const;
};

Gpu gpu_of(const Catalog& catalog, Arch arch);
Gpu gpu_of(const Catalog& catalog, const GpuModel& model);

// A GPU as its driver reports it. The name need not be a known one.
Gpu gpu_of(const Catalog& catalog, const std::string& name, Arch arch);

// GPUs as people type them: "h100", "NVIDIA GeForce RTX 4090", "4090", "sm_107", "10.7". The
// name of a generation, such as "ampere", gives each of its capabilities. Repeats are dropped.
// An unknown name is an Error that suggests a known one.
std::vector<Gpu> find_gpus(const Catalog& catalog, const std::vector<std::string>& names);

}  // namespace cuvet
