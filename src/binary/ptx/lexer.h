#pragma once

#include <string_view>

#include "base/bytes.h"

namespace cuvet {

// Splits PTX into words, strings and single punctuation marks, and drops comments. Dots and `::`
// belong to words, so `ld.shared::cta.f32`, `%tid.x` and `8.7` are one each.
class PtxLexer {
 public:
  explicit PtxLexer(Bytes text) : text_(text.view()), origin_(text.origin()) {}

  // Empty at the end of the text.
  std::string_view next();

  // Moves past the brace that closes the one just read.
  void skip_block();

  // The offset in the file just after the last token.
  uint64_t offset() const { return origin_ + at_; }

 private:
  bool skip_comment();
  void skip_string();

  std::string_view text_;
  uint64_t origin_;
  size_t at_ = 0;
};

}  // namespace cuvet
