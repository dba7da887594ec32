#pragma once

#include <span>
#include <string_view>

namespace cuvet {

// A file that the build compiled in. See cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view name;
  std::string_view content;  // A NUL follows it.
};

}  // namespace cuvet
