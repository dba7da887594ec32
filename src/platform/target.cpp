#include "platform/target.h"

#include "base/lists.h"

namespace cuvet {

JitSettings JitSettings::from(const Variables& variables) {
  const auto is_on = [&](std::string_view name) {
    const std::string* value = lookup(variables, name);
    return value != nullptr && *value == "1";
  };
  return {.forced = is_on("CUDA_FORCE_PTX_JIT"),
          .disabled = is_on("CUDA_DISABLE_PTX_JIT") || is_on("CUDA_DISABLE_JIT")};
}

std::string Target::label() const { return fmt::format("{}, driver {}", gpu.label(), driver.name); }

std::vector<Target> make_targets(const Catalog& catalog, const std::vector<Gpu>& gpus,
                                 const std::vector<Driver>& drivers, JitSettings jit) {
  std::vector<Target> targets;
  for (const Gpu& gpu : gpus) {
    if (drivers.empty()) targets.push_back({gpu, drivers_for(catalog, gpu).back(), jit, true});
    for (const Driver& driver : drivers) add_once(targets, Target{gpu, driver, jit});
  }
  return targets;
}

std::vector<Target> survey_targets(const Catalog& catalog, const std::vector<Driver>& drivers,
                                   JitSettings jit) {
  std::vector<Gpu> gpus;
  for (const Architecture& architecture : catalog.architectures())
    if (any_of(catalog.models(), [&](const GpuModel& m) { return m.arch == architecture.arch; }))
      gpus.push_back(gpu_of(catalog, architecture.arch));
  return make_targets(catalog, gpus, drivers, jit);
}

std::vector<Gpu> gpus_of(const std::vector<Target>& targets) {
  std::vector<Gpu> gpus;
  for (const Target& target : targets) add_once(gpus, target.gpu);
  return gpus;
}

}  // namespace cuvet
