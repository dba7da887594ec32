// Runs the tests on every chosen GPU, side by side where they cannot disturb each other.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "measure/bench_run.h"
#include "platform/catalog.h"

namespace cuvet {

struct BenchOptions {
  std::vector<int> ordinals;      // Empty for every GPU.
  std::vector<std::string> only;  // Globs over the ids of tests.
  double seconds = 0.4;           // For each test.
  double burn_seconds = 0;        // A burn takes the place of the tests.
  std::optional<Version> as_for_cuda;

  // Any thread may call them. Once `stopped`, what has been measured so far is returned.
  std::function<void(std::string_view step, size_t done, size_t total)> progress;
  std::function<bool()> stopped;
};

// A GPU that fails is a run with a `failure`. With no GPU to measure, it is an Error.
std::vector<BenchRun> measure_gpus(const BenchOptions& options, const Catalog& catalog);

}  // namespace cuvet
