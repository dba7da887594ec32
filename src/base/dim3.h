#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "base/version.h"

namespace cuvet {

// The shape of a block, cluster or grid.
struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  auto operator<=>(const Dim3&) const = default;

  uint32_t operator[](size_t axis) const { return axis == 0 ? x : axis == 1 ? y : z; }

  // Saturates, so that a shape from an input cannot wrap round to a legal one.
  uint64_t count() const {
    uint64_t product = 0;
    return __builtin_mul_overflow(uint64_t{x} * y, z, &product) ? UINT64_MAX : product;
  }
};

// "256", "32,8": as the flags take it.
inline std::string to_string(const Dim3& shape) {
  if (shape.z != 1) return fmt::format("{},{},{}", shape.x, shape.y, shape.z);
  return shape.y != 1 ? fmt::format("{},{}", shape.x, shape.y) : fmt::format("{}", shape.x);
}

}  // namespace cuvet

template <>
struct fmt::formatter<cuvet::Dim3> : cuvet::ToStringFormatter<cuvet::Dim3> {};
