// Versions of Python packages, and the bounds that are put on them: PEP 440.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

// "1!2.10.0rc1.post2.dev3+cu128"
struct PackageVersion {
  uint64_t epoch = 0;
  std::vector<uint64_t> release;
  std::optional<std::pair<char, uint64_t>> pre;  // 'a', 'b' or 'c', and its number.
  std::optional<uint64_t> post;
  std::optional<uint64_t> dev;
  std::string local;

  static std::optional<PackageVersion> parse(std::string_view text);

  // One of the release's numbers. Those that are not written are 0.
  uint64_t part(size_t index) const { return index < release.size() ? release[index] : 0; }
};

// The local label takes no part.
std::strong_ordering compare(const PackageVersion& a, const PackageVersion& b);

// ">=9.8", "==13.0.85.*"
struct Specifier {
  std::string relation;
  std::string operand;

  static std::optional<Specifier> parse(std::string_view text);

  // As for a package that is already installed, so a pre-release is not ruled out as such.
  bool admits(const PackageVersion& version) const;

  // Whether the version is refused for being too old.
  bool wants_newer_than(const PackageVersion& version) const;

  bool operator==(const Specifier&) const = default;
};

}  // namespace cuvet
