#pragma once

#include <optional>
#include <string>

#include "base/error.h"

namespace cuvet {

// Why a file's contents are not known.
struct Problem {
  enum class Kind : uint8_t { damaged, unreadable };

  Kind kind;
  std::string cause;
};

// Calls `read`, and gives what stopped it, so that one bad file does not stop the rest.
template <class Read>
std::optional<Problem> problem_in(const Read& read) {
  try {
    read();
    return std::nullopt;
  } catch (const Malformed& error) {
    return Problem{Problem::Kind::damaged, error.what()};
  } catch (const Error& error) {
    return Problem{Problem::Kind::unreadable, error.what()};
  } catch (const std::bad_alloc&) {
    return Problem{Problem::Kind::unreadable, "there is not enough memory"};
  }
}

}  // namespace cuvet
