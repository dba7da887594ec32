#include "platform/build_plan.h"

#include "base/lists.h"
#include "base/prose.h"
#include "platform/compatibility.h"

namespace cuvet {
namespace {

constexpr Version first_toolkit_with_a{12, 0};
constexpr Version first_toolkit_with_f{12, 9};

std::set<Arch> all_targets(const BuildPlan& plan) {
  std::set<Arch> targets = plan.cubins;
  targets.insert(plan.ptx.begin(), plan.ptx.end());
  return targets;
}

bool covers(const BuildPlan& plan, const Gpu& gpu) {
  // NVIDIA promises binary compatibility on the desktop only.
  return any_of(plan.cubins, [&](Arch cubin) {
    return gpu.architecture->tegra ? cubin.sm == gpu.arch.sm : cubin_runs_on(cubin, gpu);
  });
}

// The GPU's own target, unless `newest_toolkit` predates it and knows an older one that serves.
Arch target_for(const Catalog& catalog, const Gpu& gpu, std::optional<Version> newest_toolkit) {
  if (!newest_toolkit || gpu.architecture->first_toolkit <= *newest_toolkit ||
      gpu.architecture->tegra)
    return gpu.arch;
  const Architecture* base = first_where(catalog.architectures(), [&](const Architecture& a) {
    return !a.tegra && cubin_runs_on(a.arch, gpu);
  });
  return base->arch;
}

std::vector<Gpu> known_gpus_by_age(const std::vector<Gpu>& gpus) {
  auto known = filtered(gpus, [](const Gpu& gpu) { return gpu.architecture != nullptr; });
  sort_by(known, &Gpu::arch);
  return known;
}

}  // namespace

std::string BuildPlan::nvcc_flags() const {
  const auto flag = [&](Arch arch) {
    const std::string number = arch.number();
    std::vector<std::string> flags;
    if (cubins.contains(arch))
      flags.push_back(fmt::format("-gencode arch=compute_{0},code=sm_{0}", number));
    if (ptx.contains(arch))
      flags.push_back(fmt::format("-gencode arch=compute_{0},code=compute_{0}", number));
    return joined(flags, " ");
  };
  return joined(map_to(all_targets(*this), flag), " ");
}

std::string BuildPlan::cmake_setting() const {
  const auto item = [&](Arch arch) {
    return arch.number() + (!ptx.contains(arch)      ? "-real"
                            : !cubins.contains(arch) ? "-virtual"
                                                     : "");
  };
  return fmt::format("-DCMAKE_CUDA_ARCHITECTURES=\"{}\"",
                     joined(map_to(all_targets(*this), item), ";"));
}

std::string BuildPlan::torch_setting() const {
  // PyTorch has no spelling for `f` targets, nor for PTX without its cubin.
  std::map<Arch, bool> with_ptx;
  for (const Arch arch : all_targets(*this))
    with_ptx[arch.variant == Arch::Variant::family ? arch.plain() : arch] |= ptx.contains(arch);
  const auto item = [](const auto& entry) {
    return entry.first.capability() + (entry.second ? "+PTX" : "");
  };
  return fmt::format("TORCH_CUDA_ARCH_LIST=\"{}\"", joined(map_to(with_ptx, item), ";"));
}

std::vector<std::string> BuildPlan::settings() const {
  // Before 4.1, CMake refuses `f` in the variable, though not in the target property.
  const bool family =
      any_of(all_targets(*this), [](Arch arch) { return arch.variant == Arch::Variant::family; });
  return {"nvcc:     " + nvcc_flags(),
          "CMake:    " + cmake_setting() + (family ? "  # CMake 4.1 or later" : ""),
          "PyTorch:  " + torch_setting()};
}

std::string to_string(const ToolkitRange& range) {
  if (!range.newest) return fmt::format("{} or later", range.oldest);
  if (*range.newest == range.oldest) return to_string(range.oldest);
  return fmt::format("{} to {}", range.oldest, *range.newest);
}

ToolkitRange toolkits_for(const Catalog& catalog, const BuildPlan& plan) {
  ToolkitRange range;
  for (const Arch arch : all_targets(plan)) {
    if (arch.variant == Arch::Variant::specific)
      range.oldest = std::max(range.oldest, first_toolkit_with_a);
    if (arch.variant == Arch::Variant::family)
      range.oldest = std::max(range.oldest, first_toolkit_with_f);
    const Architecture* known = catalog.architecture(arch);
    if (known == nullptr) continue;
    range.oldest = std::max(range.oldest, known->first_toolkit);
    if (known->last_toolkit && (!range.newest || *known->last_toolkit < *range.newest))
      range.newest = known->last_toolkit;
  }
  return range;
}

std::vector<BuildPlan> plan_builds(const Catalog& catalog, const std::vector<Gpu>& gpus) {
  std::vector<BuildPlan> plans;
  for (const Gpu& gpu : known_gpus_by_age(gpus)) {
    if (any_of(plans, [&](const BuildPlan& plan) { return covers(plan, gpu); })) continue;
    if (!plans.empty()) {
      BuildPlan wider = plans.back();
      wider.cubins.insert(target_for(catalog, gpu, toolkits_for(catalog, wider).newest));
      if (!toolkits_for(catalog, wider).empty()) {
        plans.back() = wider;
        continue;
      }
    }
    plans.push_back({.cubins = {gpu.arch}});
  }
  if (!plans.empty()) plans.back().ptx = {*plans.back().cubins.rbegin()};
  return plans;
}

BuildPlan extend_build(const Catalog& catalog, const BuildPlan& existing,
                       const std::vector<Gpu>& gpus, std::optional<Version> toolkit) {
  BuildPlan plan = existing;
  std::set<Arch> added;
  for (const Gpu& gpu : known_gpus_by_age(gpus)) {
    if (covers(plan, gpu)) continue;
    Arch target = target_for(catalog, gpu, toolkit ? toolkit : toolkits_for(catalog, plan).newest);
    // Code that was built for sm_100a probably needs its instructions, which `f` mostly keeps.
    for (const Arch old : existing.cubins)
      if (const Arch family{old.sm, Arch::Variant::family};
          old.variant == Arch::Variant::specific && old.sm >= 100 && cubin_runs_on(family, gpu))
        target = family;
    plan.cubins.insert(target);
    added.insert(target);
  }
  const auto stands_in_the_way = [&](Arch old) {
    BuildPlan together{.cubins = added, .ptx = {old}};
    return !added.contains(old) && toolkits_for(catalog, together).empty();
  };
  std::erase_if(plan.cubins, stands_in_the_way);
  std::erase_if(plan.ptx, stands_in_the_way);
  return plan;
}

}  // namespace cuvet
