#include "base/library_name.h"

#include "base/path.h"
#include "base/soname.h"
#include "base/version.h"

namespace cuvet {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

// Where the "-9335f6a2" of a bundled library starts. torchvision puts a dot for the dash.
size_t find_wheel_hash(std::string_view stem) {
  constexpr size_t hash_length = 8;
  for (const char separator : {'-', '.'}) {
    const size_t at = stem.rfind(separator);
    if (at == std::string_view::npos) continue;
    const size_t end = std::min(stem.find_first_not_of(hex_digits, at + 1), stem.size());
    if (end - at - 1 == hash_length) return at;
  }
  return std::string_view::npos;
}

}  // namespace

std::string unversioned_name(std::string_view path) {
  std::string_view stem = library_stem(path);
  for (const std::string_view python_tag : {".cpython-", ".abi3", ".pypy"})
    stem = stem.substr(0, stem.find(python_tag));
  stem = stem.substr(0, find_wheel_hash(stem));
  const size_t dash = stem.rfind('-');
  if (dash != std::string_view::npos && Version::parse(stem.substr(dash + 1)))
    stem = stem.substr(0, dash);
  return std::string(stem);
}

std::string unbundled_soname(std::string_view path) {
  const std::string_view stem = library_stem(path);
  const size_t hash = find_wheel_hash(stem);
  if (hash == std::string_view::npos) return std::string(file_name(path));
  const std::string_view suffix = soname_suffix(path);
  return fmt::format("{}.so{}{}", stem.substr(0, hash), suffix.empty() ? "" : ".",
                     suffix.substr(0, suffix.find('.')));
}

bool is_bundled_name(std::string_view path) {
  return find_wheel_hash(library_stem(path)) != std::string_view::npos;
}

}  // namespace cuvet
