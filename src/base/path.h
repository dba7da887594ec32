// Paths as plain text. Nothing here looks at a file system.
#pragma once

#include <string>
#include <string_view>

namespace cuvet {

inline std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// "." for a bare name, "/" for the root and its children.
inline std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return path.substr(0, slash == 0 ? 1 : slash);
}

inline std::string join_path(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!path.empty() && !path.ends_with('/')) path += '/';
  return path += name;
}

// Whether `path` is `folder` or lies below it.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

// "/a/c" for "a/./b/../c/". It cannot climb above the root.
std::string rooted_path(std::string_view path);

// "libcublas" for "/lib/libcublas.so.13" and for "libcublas.a".
inline std::string_view library_stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.ends_with(".a") ? name.size() - 2 : name.find(".so"));
}

// Whether the name ends in ".so", with or without a version after it.
bool is_library_name(std::string_view path);

}  // namespace cuvet
