// Numbers and lists as a sentence would give them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuvet {

// "23,983"
std::string with_commas(uint64_t number);

// "1 file", "2 files". Give `plural` where an "s" will not do.
std::string counted(uint64_t number, std::string_view noun, std::string_view plural = {});

// "312 B", "1.4 MB", in powers of 1,000.
std::string size_text(uint64_t bytes);

// "a, b and c"; past `most` items, "a, b and 7 more".
std::string listed(const std::vector<std::string>& items, size_t most = 6,
                   std::string_view conjunction = "and");

// The same, but paths in one folder name it once: "a.so and b.so in lib/".
std::string listed_paths(const std::vector<std::string>& paths, size_t most);

// Keeps `most` lines, and says "and 7 more" and then `hint` for the rest. One more line is kept,
// since it takes no more room than that.
void cut_short(std::vector<std::string>& lines, size_t most, std::string_view hint = "");

std::string joined(const std::vector<std::string>& items, std::string_view separator);

// At most `most` characters, ending in "..." if any were cut.
std::string shortened(std::string_view text, size_t most);

}  // namespace cuvet
