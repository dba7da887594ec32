#include "base/version.h"

#include "base/text.h"

namespace cuvet {

std::optional<Version> Version::parse(std::string_view text) {
  Version version;
  for (int* part : {&version.major, &version.minor, &version.patch}) {
    const size_t dot = text.find('.');
    const auto number = parse_number<int>(text.substr(0, dot));
    if (!number || !is_digit(text[0])) return std::nullopt;
    *part = *number;
    if (dot == std::string_view::npos) return version;
    text.remove_prefix(dot + 1);
  }
  return std::nullopt;
}

std::optional<Version> Version::parse_prefix(std::string_view text) {
  size_t end = 0;
  for (int dots = 0; end < text.size(); ++end) {
    const bool inner_dot = text[end] == '.' && end + 1 < text.size() && is_digit(text[end + 1]);
    if (inner_dot ? ++dots > 2 : !is_digit(text[end])) break;
  }
  return parse(text.substr(0, end));
}

std::string to_string(const Version& version) {
  if (version.patch == 0) return fmt::format("{}.{}", version.major, version.minor);
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

}  // namespace cuvet
