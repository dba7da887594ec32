// A look at a document's depth before a library parses it. The libraries recurse, when they copy
// or free a tree if not before, and a small file could use up the stack.
#pragma once

#include <string_view>

#include "base/error.h"

namespace cuvet {

constexpr int deepest_json = 64;

inline void require_shallow_json(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"')
      while (++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > deepest_json)
      throw Malformed(at, "JSON is nested over the limit of {}", deepest_json);
  }
}

}  // namespace cuvet
