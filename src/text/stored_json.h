#pragma once

#include <string_view>

#include "base/encoding.h"
#include "text/json.h"
#include "text/nesting.h"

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

// Refuses a file that `cuvet COMMAND --save` did not write, or wrote at another version.
inline void require_saved_by(const Json& file, std::string_view command, std::string_view kind,
                             int version) {
  if (!file.is_object() || file.value("kind", Json()) != kind)
    throw Error("it was not saved by `cuvet {} --save`", command);
  if (const Json stated = file.value("version", Json()); stated != version)
    throw Error("it is of version {}, and this cuvet reads version {}",
                stated.is_number() ? stated.dump() : "unknown", version);
}

}  // namespace cuvet
