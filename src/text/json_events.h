// JSON as a stream of events, for a file that is too large to keep.
#pragma once

#include <functional>

#include "text/json.h"

namespace cuvet {

class JsonEvents {
 public:
  virtual ~JsonEvents() = default;

  // `empty` is the list or object that starts. They nest no deeper than 64.
  virtual void enter(Json empty) = 0;
  virtual void leave() = 0;
  virtual void key(std::string name) = 0;
  virtual void scalar(Json value) = 0;
};

// `next` gives the text in pieces, and then an empty one. Returns the number of bytes read if the
// text is damaged or cut short. Deeper nesting is Malformed.
std::optional<uint64_t> read_json_events(const std::function<std::string_view()>& next,
                                         JsonEvents& events);

}  // namespace cuvet
