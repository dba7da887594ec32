#pragma once

#include "commands/diff/baseline.h"
#include "package/inventory.h"
#include "platform/catalog.h"

namespace cuvet {

// Judges the binary on every architecture, and unpacks its GPU code to list kernels and variables.
// `with_kernels` false leaves out the unpacking.
GpuInterface read_gpu_interface(const Binary& binary, const Catalog& catalog, bool with_kernels);

}  // namespace cuvet
