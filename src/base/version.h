#pragma once

#include <fmt/format.h>

#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace cuvet {

// A toolkit, PTX ISA, driver or package version. It prints as "13.0", or "9.10.2" with a patch.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  auto operator<=>(const Version&) const = default;

  // One to three numbers between dots, and nothing else.
  static std::optional<Version> parse(std::string_view text);

  // The numbers that `text` starts with: 2.10.0 for "2.10.0+cu129".
  static std::optional<Version> parse_prefix(std::string_view text);

  // CUDA's own encoding: 12090 is 12.9.
  static Version from_cuda_number(int number) { return {number / 1000, number % 1000 / 10}; }
};

std::string to_string(const Version& version);

// Lets fmt print any type that has a `to_string`.
template <class T>
struct ToStringFormatter : fmt::formatter<std::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace cuvet

template <>
struct fmt::formatter<cuvet::Version> : cuvet::ToStringFormatter<cuvet::Version> {};
