// The compiler settings that cover a set of GPUs.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/gpu.h"

namespace cuvet {

struct BuildPlan {
  std::set<Arch> cubins;
  std::set<Arch> ptx;

  std::string nvcc_flags() const;
  std::string cmake_setting() const;
  std::string torch_setting() const;

  // The three settings, a line each.
  std::vector<std::string> settings() const;
};

struct ToolkitRange {
  Version oldest;
  std::optional<Version> newest;

  bool empty() const { return newest && *newest < oldest; }
  bool holds(Version toolkit) const {
    return oldest <= toolkit && toolkit <= newest.value_or(toolkit);
  }
};

// "12.8 or later", "11.8 to 12.9"
std::string to_string(const ToolkitRange& range);

// The toolkits that can compile every target of the plan.
ToolkitRange toolkits_for(const Catalog& catalog, const BuildPlan& plan);

// The fewest cubins that run on all the GPUs, and PTX for later ones. Usually one build; more
// where no one toolkit knows them all. Capabilities that the catalog lacks are left out.
std::vector<BuildPlan> plan_builds(const Catalog& catalog, const std::vector<Gpu>& gpus);

// `existing` with cubins added for `gpus`, by `toolkit` if it can. Where no toolkit can build
// the old and the new targets together, the old ones that stand in the way are dropped.
BuildPlan extend_build(const Catalog& catalog, const BuildPlan& existing,
                       const std::vector<Gpu>& gpus, std::optional<Version> toolkit);

}  // namespace cuvet
