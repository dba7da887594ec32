// A look at a document's shape before a library parses it. The libraries recurse, when they copy
// or free a tree if not before, and a small file could use up the stack.
#pragma once

#include <string_view>

#include "base/error.h"

namespace cuvet {

constexpr int deepest_json = 64;

// Give `most_keys` for an ordered_json, which searches an object's keys one by one.
inline void require_shallow_json(std::string_view text, size_t most_keys = SIZE_MAX) {
  size_t keys[deepest_json + 1] = {};
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (++depth > deepest_json)
        throw Malformed(at, "JSON is nested over the limit of {}", deepest_json);
      keys[depth] = 0;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    } else if (c == ':' && ++keys[depth] > most_keys) {
      throw Malformed(at, "an object is over the limit of {} keys", most_keys);
    }
  }
}

}  // namespace cuvet
