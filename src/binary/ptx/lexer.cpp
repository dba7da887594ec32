#include "binary/ptx/lexer.h"

#include <array>

#include "base/text.h"

namespace cuvet {
namespace {

constexpr auto word_characters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 128; ++c) table[c] = is_letter(char(c)) || is_digit(char(c));
  for (const char c : {'_', '$', '%', '.'}) table[c] = true;
  return table;
}();

}  // namespace

bool PtxLexer::skip_comment() {
  if (text_[at_] != '/' || at_ + 1 == text_.size()) return false;
  const char kind = text_[at_ + 1];
  if (kind != '/' && kind != '*') return false;
  const std::string_view closer = kind == '/' ? "\n" : "*/";
  const size_t end = text_.find(closer, at_ + 2);
  at_ = end == std::string_view::npos ? text_.size() : end + closer.size();
  return true;
}

void PtxLexer::skip_string() {
  for (++at_; at_ < text_.size() && text_[at_] != '"' && text_[at_] != '\n'; ++at_)
    if (text_[at_] == '\\') ++at_;
  at_ = std::min(at_ + 1, text_.size());
}

std::string_view PtxLexer::next() {
  do {
    while (at_ < text_.size() && is_space(text_[at_])) ++at_;
    if (at_ == text_.size()) return {};
  } while (skip_comment());

  const size_t start = at_;
  if (text_[at_] == '"') {
    skip_string();
  } else if (word_characters[uint8_t(text_[at_++])]) {
    for (;; at_ += 2) {
      while (at_ < text_.size() && word_characters[uint8_t(text_[at_])]) ++at_;
      if (at_ + 1 >= text_.size() || text_[at_] != ':' || text_[at_ + 1] != ':') break;
    }
  }
  return {text_.data() + start, at_ - start};
}

void PtxLexer::skip_block() {
  for (size_t depth = 1; depth > 0;) {
    if (at_ == text_.size()) throw Malformed(offset(), "the PTX ends inside a block");
    const char c = text_[at_];
    if (c == '"') {
      skip_string();
    } else if (c != '/' || !skip_comment()) {
      if (c == '{') ++depth;
      if (c == '}') --depth;
      ++at_;
    }
  }
}

}  // namespace cuvet
