// Twins are builds of one thing, of which a package or program uses one: _cu12 and _cu13,
// cuda_v12/ and cuda_v13/, sm90/ and sm100/, cpython-311 and cpython-312.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/version.h"

namespace cuvet {

// The path without such marks, which twins share.
std::string twin_key(std::string_view path);

bool has_twin_mark(std::string_view path);

// 12.8 for "libbitsandbytes_cuda128.so". Nothing where the mark has no minor version.
std::optional<Version> cuda_of_twin(std::string_view path);

// 2.1.2 for "libgraphbolt_pytorch_2.1.2.so".
std::optional<Version> torch_of_twin(std::string_view path);

}  // namespace cuvet
