// GPU code that a library keeps among its data and loads by itself. cuobjdump lists none of it,
// and for cuFFT it is all there is.
#pragma once

#include <vector>

#include "base/file.h"
#include "binary/gpu/image.h"

namespace cuvet {

struct HiddenCode {
  std::vector<Fatbin> fatbins;
  bool has_runtime_marker = false;  // A string that only a copy of the CUDA runtime should hold.
};

// Searches data for containers, raw cubins and zstd frames that hold a cubin. A signature that
// turns out to be something else is no fault.
HiddenCode find_hidden_code(const File& region);

// A cubin without a container, which fills `region`.
Fatbin read_bare_cubin(const File& region);

}  // namespace cuvet
