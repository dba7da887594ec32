// The name of a JSON value, for headers that only pass one on.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace cuvet {

using Json = nlohmann::ordered_json;

}  // namespace cuvet
