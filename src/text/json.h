// For the files that build JSON. It is slow to compile, so no other header includes it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "base/arch.h"
#include "base/version.h"
#include "text/json_fwd.h"

namespace cuvet {

inline void to_json(Json& json, const Version& version) { json = to_string(version); }
inline void to_json(Json& json, const Arch& arch) { json = to_string(arch); }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

// Indented. Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace cuvet
