#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "platform/driver.h"
#include "platform/gpu.h"

namespace cuvet {

// Environment variables.
using Variables = std::map<std::string, std::string, std::less<>>;

// What CUDA_FORCE_PTX_JIT and CUDA_DISABLE_PTX_JIT ask of the driver.
struct JitSettings {
  bool forced = false;
  bool disabled = false;

  bool operator==(const JitSettings&) const = default;

  static JitSettings from(const Variables& variables);
};

// A saved node that gives no target.
struct UnjudgedNode {
  std::string name;
  std::string reason;
};

// The saved nodes that a target stands for.
struct TargetNodes {
  std::vector<std::string> names;
  std::vector<UnjudgedNode> left_out;  // Of the whole fleet. Its first target carries them.
};

// Where the software is meant to run.
struct Target {
  Gpu gpu;
  Driver driver;
  JitSettings jit;
  bool driver_assumed = false;  // None was given, so it is the newest that supports the GPU.

  std::shared_ptr<const TargetNodes> nodes;  // Null unless it comes from --target.

  bool operator==(const Target&) const = default;

  // "H100 SXM (sm_90), driver 580"
  std::string label() const;

  Target with(const Driver& other) const { return {gpu, other, jit}; }
};

// Every GPU with every driver, GPU by GPU.
std::vector<Target> make_targets(const Catalog& catalog, const std::vector<Gpu>& gpus,
                                 const std::vector<Driver>& drivers, JitSettings jit = {});

// One target for each architecture that GPUs were sold with, on each of `drivers` if any.
std::vector<Target> survey_targets(const Catalog& catalog, const std::vector<Driver>& drivers,
                                   JitSettings jit);

// Each once, in order.
std::vector<Gpu> gpus_of(const std::vector<Target>& targets);

}  // namespace cuvet
