#pragma once

#include <string_view>

#include "base/encoding.h"
#include "base/nesting.h"
#include "report/json.h"

namespace cuvet {

// Parses the bytes of a stored file, in any encoding. The Error gives the cause only.
inline Json parse_stored_json(std::string_view raw) {
  constexpr size_t most_keys = 1000;
  const std::string text = decode_text(raw);
  require_shallow_json(text, most_keys);
  Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded()) throw Error("it is not valid JSON");
  return json;
}

}  // namespace cuvet
