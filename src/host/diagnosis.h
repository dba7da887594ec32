// From a machine's history to its faults, causes first.
#pragma once

#include <string_view>
#include <vector>

#include "host/timeline.h"
#include "platform/catalog.h"
#include "report/finding.h"

namespace cuvet::host {

enum class Health {
  healthy,
  fault,          // A cause is named.
  cause_unknown,  // Something fails, and the evidence does not show why.
  no_gpu,
  no_evidence,  // Nothing was seen of NVIDIA's driver, good or bad.
};

std::string_view to_string(Health health);

struct Diagnosis {
  Health health;
  std::vector<Finding> findings;
};

Diagnosis diagnose(const History& history, const Catalog& catalog);

}  // namespace cuvet::host
