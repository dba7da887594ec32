// Text on its way out to terminals and shells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuvet {

struct CodePoint {
  uint32_t code;
  size_t length;  // 0 if the text does not start with valid UTF-8. `code` is then its first byte.
};

// The text is not empty.
CodePoint first_code_point(std::string_view text);

// Escapes whatever could move a terminal's cursor or reorder its text, and invalid UTF-8.
std::string printable(std::string_view text);

// The columns that printable text takes.
size_t display_width(std::string_view text);

// One word for a POSIX shell.
std::string shell_quote(std::string_view word);

}  // namespace cuvet
