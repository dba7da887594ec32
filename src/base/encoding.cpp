#include "base/encoding.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace cuvet {
namespace {

// The length of the printable ASCII that the text starts with, in whole words of eight bytes.
size_t plain_words(std::string_view text) {
  constexpr uint64_t ones = 0x0101010101010101;
  size_t at = 0;
  for (uint64_t word = 0; at + sizeof word <= text.size(); at += sizeof word) {
    std::memcpy(&word, text.data() + at, sizeof word);
    if (((word | (word + ones) | (word - ' ' * ones)) & 0x80 * ones) != 0) break;
  }
  return at;
}

size_t plain_length(std::string_view text) {
  size_t at = plain_words(text);
  while (at < text.size() && text[at] >= ' ' && text[at] <= '~') ++at;
  return at;
}

bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

CodePoint first_code_point(std::string_view text) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  int32_t code = 0;
  const auto length = utf8proc_iterate(bytes, std::ssize(text), &code);
  if (length < 0) return {bytes[0], 0};
  return {static_cast<uint32_t>(code), static_cast<size_t>(length)};
}

std::string printable(std::string_view text) {
  std::string out(text.substr(0, plain_length(text)));
  for (text.remove_prefix(out.size()); !text.empty();) {
    const auto [code, length] = first_code_point(text);
    if (length > 0 && !is_control(code))
      out += text.substr(0, length);
    else
      out += code > 0xff ? fmt::format("\\u{:04x}", code) : fmt::format("\\x{:02x}", code);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

size_t display_width(std::string_view text) {
  size_t width = plain_length(text);
  for (text.remove_prefix(width); !text.empty();) {
    const auto [code, length] = first_code_point(text);
    width += length > 0 ? utf8proc_charwidth(static_cast<int32_t>(code)) : 1;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return width;
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("@%+=:,./-_").find(c) != std::string::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace cuvet
