#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/version.h"

namespace cuvet {

// What GPU code was compiled for: sm_90, sm_100f, sm_90a. A GPU's own is always plain.
struct Arch {
  // In the driver's order of preference.
  enum class Variant : uint8_t { plain, family, specific };

  int sm = 0;
  Variant variant = Variant::plain;

  auto operator<=>(const Arch&) const = default;

  int major() const { return sm / 10; }
  int minor() const { return sm % 10; }
  Arch plain() const { return {sm}; }
  std::string_view suffix() const;

  std::string number() const;      // "90a"
  std::string capability() const;  // "9.0a"

  // Takes "sm_90a", "compute_90", "sm90", "90" and "9.0a".
  static std::optional<Arch> parse(std::string_view text);
};

std::string to_string(Arch arch);

// "sm_80 sm_90a", or "compute_80 compute_90a".
std::string to_string(const std::set<Arch>& archs, std::string_view prefix = "sm_");

}  // namespace cuvet

template <>
struct fmt::formatter<cuvet::Arch> : cuvet::ToStringFormatter<cuvet::Arch> {};
