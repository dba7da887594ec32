// The one judge of a GPU's clocks and link. `doctor`, `watch`, `summarize` and `bench` gather
// readings in their own ways, and all bring them here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/finding.h"
#include "telemetry/usage.h"

namespace cuvet {

// The faults that the bits of device/throttle.h show at one moment, the gravest first.
std::vector<const Rule*> slowdown_rules(uint64_t reasons);

struct LinkState {
  std::optional<double> generation;  // The best one is infinite if it is only known to be higher.
  std::optional<double> lanes;
};

// For a link under load. Nothing if it is as good as it can be, or if that is not known.
std::optional<Finding> slow_link(const LinkState& now, const LinkState& best,
                                 std::string_view model, const std::string& gpu);

// Heat, the power brake, other cuts of the clocks, and a slow link. `gpu` is its name in prose.
std::vector<Finding> speed_findings(const watch::Usage& usage, const std::string& gpu);

// " in 3 of 40 samples", or nothing if there was just one.
std::string how_often(uint64_t samples, const watch::Usage& usage);

}  // namespace cuvet
