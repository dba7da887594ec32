// Undoes what terminals, loggers and JSON do to text.
#pragma once

#include <string>

namespace cuvet::host {

// A line break that the file held as an escape. It does not count towards line numbers.
inline constexpr std::string_view escaped_break = "\f\n";

// Works on the text from `from` on. It drops colour codes and NULs, and restores line breaks, tabs
// and quotes. An escape that the end of the text cuts short is left for the next call.
void clean_text(std::string& text, size_t from);

}  // namespace cuvet::host
