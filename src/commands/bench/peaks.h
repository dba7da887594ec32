// What a GPU could do at best, in work per second.
#pragma once

#include <optional>

#include "measure/plan.h"
#include "platform/gpu.h"

namespace cuvet {

bool runs_on_sms(Engine engine);

// `sm_mhz` matters to the engines that run on SMs. Nothing if the tables do not say.
std::optional<double> peak_rate(Engine engine, const BenchDevice& device, const Gpu& gpu,
                                double sm_mhz);

// Bytes a second, each way.
std::optional<double> pcie_rate(std::optional<int> generation, std::optional<int> width);

}  // namespace cuvet
