// Random operands for tensor cores, and the product that they should give.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "measure/kernels/contract.h"

namespace cuvet {

struct ElementType {
  const char* name;
  int bytes;
  int exponent_bits;  // 0 for an integer.
  int mantissa_bits;
  double tolerance;  // Of the product's relative error. FP8 sums keep only about 14 bits.
};

namespace element {

inline constexpr ElementType fp16{"fp16", 2, 5, 10, 1e-4};
inline constexpr ElementType bf16{"bf16", 2, 8, 7, 1e-4};
inline constexpr ElementType tf32{"tf32", 4, 8, 10, 1e-4};
inline constexpr ElementType fp8{"fp8", 1, 4, 3, 0.05};
inline constexpr ElementType int8{"int8", 1, 0, 0, 0};

}  // namespace element

struct Element {
  uint32_t bits;
  double value;
};

// The nearest towards zero that is normal, or else zero. The magnitude must be in the type's range.
Element encode_element(const ElementType& type, double value);

// Normally distributed, as in other benchmarks: how often bits flip decides the power drawn.
class Operands {
 public:
  Operands(const ElementType& type, const kernel::ProductShape& shape, std::mt19937& random);

  const std::string& bytes() const { return bytes_; }
  double operations() const { return 2.0 * product_.size() * depth_ * repeats_; }

  // What is wrong with a product's 32-bit words, given row by row.
  std::string compare(const std::vector<uint32_t>& words) const;

 private:
  ElementType type_;
  int depth_;
  int repeats_;
  std::string bytes_;
  std::vector<double> product_;
};

}  // namespace cuvet
