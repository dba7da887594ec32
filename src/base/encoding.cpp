#include "base/encoding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace cuvet {
namespace {

constexpr std::string_view little_endian_mark = "\xff\xfe";
constexpr std::string_view big_endian_mark = "\xfe\xff";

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

void append_utf8(std::string& out, uint32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
  out += static_cast<char>(lead[extra] | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
}

std::string from_utf16(std::string_view raw, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    return uint8_t(raw[at + (big_endian ? 0 : 1)]) << 8 | uint8_t(raw[at + (big_endian ? 1 : 0)]);
  };
  std::string text;
  for (size_t at = 0; at + 2 <= raw.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xfc00) == 0xd800 && at + 4 <= raw.size() && (unit(at + 2) & 0xfc00) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(text, code);
  }
  return text;
}

struct CodePoint {
  uint32_t code;
  size_t length;  // 0 if the text does not start with valid UTF-8.
};

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >= 0xf8 ? 0 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || length == 0 || length > text.size()) return {lead, 0};
  uint32_t code = lead & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return {lead, 0};
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool valid = code >= smallest[length] && code <= 0x10ffff && (code & ~0x7ffU) != 0xd800;
  return valid ? CodePoint{code, length} : CodePoint{lead, 0};
}

bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string_view utf16_mark(std::string_view start) {
  const auto zeros_at = [&](size_t first) {
    return start.size() >= 4 && start[first] == 0 && start[first + 2] == 0 &&
           start[1 - first] != 0 && start[3 - first] != 0;
  };
  if (start.starts_with(little_endian_mark) || zeros_at(1)) return little_endian_mark;
  return start.starts_with(big_endian_mark) || zeros_at(0) ? big_endian_mark : "";
}

std::string decode_text(std::string_view raw) {
  const std::string_view mark = utf16_mark(raw);
  std::string text = mark.empty() ? std::string(raw) : from_utf16(raw, mark == big_endian_mark);

  size_t at = 0;
  while (text.compare(at, 3, "\xef\xbb\xbf") == 0) at += 3;
  if (at == 0 && text.find('\r') == std::string::npos) return text;
  size_t size = 0;
  for (; at < text.size(); ++at) {
    if (text[at] != '\r')
      text[size++] = text[at];
    else if (text[at + 1] != '\n' && text.compare(at + 1, 2, "\r\n") != 0)
      text[size++] = '\n';
  }
  text.resize(size);
  return text;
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
  const auto continues = [](char c) { return (c & 0xc0) == 0x80; };
  return text.size() - std::count_if(text.begin() + plain_words(text), text.end(), continues);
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
