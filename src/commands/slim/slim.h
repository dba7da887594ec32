// `cuvet slim`: drops the GPU code that the named GPUs would not run.
#pragma once

#include <string>
#include <vector>

#include "commands/slim/choice.h"
#include "report/report.h"

namespace cuvet {

struct SlimOptions {
  SlimPolicy policy;
  std::string input;
  std::string output;  // Empty to work in place.
  bool dry_run = false;
};

struct SlimmedFile {
  std::string path;
  uint64_t before = 0;
  uint64_t after = 0;
  uint64_t zeroed = 0;    // Still in the file's size, but in no disk block or compressed layer.
  uint64_t unproven = 0;  // See Choice.
  bool changed = false;
  uint64_t modules_before = 0;  // Bytes of the registered modules, if it changed.
  uint64_t modules_after = 0;
};

struct SlimResult {
  std::vector<SlimmedFile> files;  // Those with GPU code.
  std::vector<Finding> findings;
};

SlimResult slim(const SlimOptions& options, const Catalog& catalog);

Report slim_report(const SlimOptions& options, const SlimResult& result);

}  // namespace cuvet
