// Text on its way in from files, and on its way out to terminals and shells.
#pragma once

#include <string>
#include <string_view>

namespace cuvet {

// UTF-8 with LF line ends, from UTF-8 or UTF-16 with or without a byte-order mark.
std::string decode_text(std::string_view raw);

// The byte-order mark that a text in UTF-16 has, or would have; "" for any other. With it in front,
// a later piece of that text can be decoded by itself.
std::string_view utf16_mark(std::string_view start);

// Escapes whatever could move a terminal's cursor or reorder its text, and invalid UTF-8.
std::string printable(std::string_view text);

// The columns that printable text takes.
size_t display_width(std::string_view text);

// One word for a POSIX shell.
std::string shell_quote(std::string_view word);

}  // namespace cuvet
