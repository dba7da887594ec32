// Tests the chain from a program to each GPU of this machine, and turns the results into clues.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "host/machine/machine.h"
#include "host/timeline.h"

namespace cuvet::host {

struct ChainLink {
  enum class Outcome { passed, failed, skipped };

  std::string test;  // "open", "nvml", "cuInit" or "kernel"
  std::string subject;
  Outcome outcome;
  std::string detail;
};

std::vector<ChainLink> test_chain(const Machine& machine, const Catalog& catalog,
                                  std::chrono::milliseconds patience, Timeline& timeline);

}  // namespace cuvet::host
