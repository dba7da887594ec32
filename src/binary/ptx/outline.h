// What can be told about PTX without reading its instructions.
#pragma once

#include <optional>
#include <vector>

#include "base/file.h"
#include "binary/gpu/image.h"

namespace cuvet {

struct PtxHeader {
  Version isa;
  Arch target;
};

// Nothing if the file is not PTX, which starts with `.version` after any comments.
std::optional<PtxHeader> read_ptx_header(const File& file);

// PTX up to its first NUL. Like the driver, we decode nothing.
Bytes ptx_text(Bytes stored);

std::vector<Function> ptx_functions(Bytes text);

}  // namespace cuvet
