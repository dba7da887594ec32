// A TensorRT optimisation profile, as trtexec's flags give it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "binary/model/onnx.h"
#include "report/finding.h"

namespace cuvet {

constexpr std::array<std::string_view, 3> shape_flags = {"--minShapes", "--optShapes",
                                                         "--maxShapes"};

using ShapeSizes = std::vector<int64_t>;
using ShapeRange = std::array<std::optional<ShapeSizes>, 3>;  // In the order of `shape_flags`.

// By input name, which may hold one `*`.
using ShapeProfile = std::map<std::string, ShapeRange>;

// Each text is "name:1x3x224x224,other:1x80". A flag that is left out takes another's shapes.
ShapeProfile parse_profile(std::array<std::string, 3> texts);

std::vector<Finding> profile_findings(const OnnxModel& model, const ShapeProfile& profile);

}  // namespace cuvet
