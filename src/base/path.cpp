#include "base/path.h"

#include "base/text.h"

namespace cuvet {

std::string rooted_path(std::string_view path) {
  std::string clean;
  for (const std::string_view part : split(path, "/")) {
    if (part == "..")
      clean.resize(clean.empty() ? 0 : clean.rfind('/'));
    else if (part != ".")
      clean.append("/").append(part);
  }
  return clean.empty() ? "/" : clean;
}

bool is_library_name(std::string_view path) {
  return path.substr(0, path.find_last_not_of(".0123456789") + 1).ends_with(".so");
}

}  // namespace cuvet
