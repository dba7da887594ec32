#include "python/tokens.h"

#include <array>

#include "base/text.h"

namespace cuvet {
namespace {

constexpr auto word_bytes = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 256; ++c) table[c] = c >= 0x80 || c == '_' || is_letter(c) || is_digit(c);
  return table;
}();

bool is_quote(char c) { return c == '"' || c == '\''; }

bool is_string_prefix(std::string_view word) {
  return word.size() <= 2 && word.find_first_not_of("rbuftRBUFT") == word.npos;
}

}  // namespace

bool LogicalLines::next(LogicalLine& line) {
  line.tokens.clear();
  const std::string_view text = source_;
  size_t line_start = at_;
  size_t brackets = 0;
  const auto add = [&](size_t start, Token token) {
    if (line.tokens.empty()) line.indent = start - line_start;
    line.tokens.push_back(token);
  };
  while (at_ < text.size()) {
    const size_t start = at_;
    size_t end = start;
    while (end < text.size() && word_bytes[static_cast<uint8_t>(text[end])]) ++end;
    const std::string_view word(text.data() + start, end - start);
    at_ = end;
    if (end < text.size() && is_quote(text[end]) && is_string_prefix(word)) {
      add(start, {Token::Kind::string, take_string(word.find_first_of("ftFT") != word.npos, 0)});
      continue;
    }
    if (!word.empty()) {
      add(start, {Token::Kind::word, word});
      continue;
    }
    switch (const char c = text[at_++]) {
      case ' ':
        while (at_ < text.size() && text[at_] == ' ') ++at_;
        break;
      case '\t':
      case '\r': break;
      case '\f': line_start = at_; break;
      case '#': at_ = std::min(text.find('\n', at_), text.size()); break;
      case '\\': at_ = std::min(text.find('\n', at_), text.size() - 1) + 1; break;
      case '\n':
        if (brackets == 0 && !line.tokens.empty()) return true;
        line_start = at_;
        break;
      default:
        if (c == '(' || c == '[' || c == '{') ++brackets;
        if ((c == ')' || c == ']' || c == '}') && brackets > 0) --brackets;
        add(start, {Token::Kind::sign, {text.data() + start, 1}});
    }
  }
  return !line.tokens.empty();
}

std::string_view LogicalLines::take_string(bool formatted, int nesting) {
  const char quote = source_[at_];
  const auto three_at = [&](size_t i) {
    return i + 2 < source_.size() && source_[i + 1] == quote && source_[i + 2] == quote;
  };
  const size_t quotes = three_at(at_) ? 3 : 1;
  const size_t start = at_ + quotes;
  for (size_t i = start; i < source_.size(); ++i) {
    const char c = source_[i];
    if (c == '\\') {
      if (i + 1 < source_.size() && !(formatted && source_[i + 1] == '{')) ++i;
      if (i + 1 < source_.size() && source_[i] == '\r') ++i;
    } else if (c == quote ? quotes == 1 || three_at(i) : c == '\n' && quotes == 1) {
      at_ = c == quote ? i + quotes : i;
      return source_.substr(start, i - start);
    } else if (c == '{' && formatted) {
      at_ = i + 1;
      if (at_ < source_.size() && source_[at_] == '{')
        ++at_;
      else
        skip_field(nesting);
      i = at_ - 1;
    }
  }
  at_ = source_.size();
  return source_.substr(start);
}

// From Python 3.12, the expression in a field of an f-string may hold any quotes and line breaks.
// It ends at its brace, or where the format begins.
void LogicalLines::skip_field(int nesting) {
  constexpr int deepest = 8;
  for (size_t brackets = 0; at_ < source_.size() && nesting < deepest;) {
    const char c = source_[at_];
    if (is_quote(c)) {
      take_string(source_[at_ - 1] == 'f', nesting + 1);
      continue;
    }
    ++at_;
    if (brackets == 0 && (c == '}' || c == ':')) return;
    if (c == '(' || c == '[' || c == '{') ++brackets;
    if ((c == ')' || c == ']' || c == '}') && brackets > 0) --brackets;
  }
}

}  // namespace cuvet
