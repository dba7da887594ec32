// Python source as logical lines of tokens. Any text gives some: nothing is refused.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cuvet {

struct Token {
  enum class Kind : uint8_t { word, string, sign };  // A number is a word; a sign is one character.

  Kind kind;
  std::string_view text;  // Of a string: what stands between the quotes, escapes and all.

  bool is(std::string_view word_or_sign) const {
    // Nearly every test fails, and on the first character.
    return kind != Kind::string && text[0] == word_or_sign[0] && text == word_or_sign;
  }
};

// A line with those that brackets or backslashes join to it. It has at least one token.
struct LogicalLine {
  size_t indent = 0;
  std::vector<Token> tokens;
};

class LogicalLines {
 public:
  explicit LogicalLines(std::string_view source) : source_(source) {}

  // False at the end.
  bool next(LogicalLine& line);

 private:
  std::string_view take_string(bool formatted, int nesting);
  void skip_field(int nesting);

  std::string_view source_;
  size_t at_ = 0;
};

}  // namespace cuvet
