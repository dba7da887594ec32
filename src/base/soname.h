// The version in a library's name.
#pragma once

#include <optional>
#include <string_view>

#include "base/path.h"
#include "base/version.h"

namespace cuvet {

// "12.8.4.1" for "/lib/libcublas.so.12.8.4.1", and "" for "libcublas.so".
inline std::string_view soname_suffix(std::string_view path) {
  constexpr std::string_view mark = ".so.";
  const std::string_view rest = file_name(path).substr(library_stem(path).size());
  return rest.starts_with(mark) ? rest.substr(mark.size()) : "";
}

inline std::optional<Version> soname_version(std::string_view path) {
  return Version::parse_prefix(soname_suffix(path));
}

// The driver release that a file such as libcuda.so.580.65.06 belongs to, or "". The numbers in
// libcuda.so.1, and in the libcuda.so.1.1 of WSL and Jetson, are no release.
inline std::string_view driver_release_of(std::string_view path) {
  constexpr int first_branch = 100;
  return soname_version(path).value_or(Version{}).major >= first_branch ? soname_suffix(path) : "";
}

}  // namespace cuvet
