#include "base/prose.h"

#include <fmt/format.h>

#include "base/lists.h"

namespace cuvet {

std::string with_commas(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string counted(uint64_t number, std::string_view noun, std::string_view plural) {
  if (number == 1) return fmt::format("1 {}", noun);
  if (plural.empty()) return fmt::format("{} {}s", with_commas(number), noun);
  return fmt::format("{} {}", with_commas(number), plural);
}

std::string size_text(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1000;
  std::string_view units = "kMGTPE";
  for (; value >= 999.5; units.remove_prefix(1)) value /= 1000;
  return fmt::format("{:.{}f} {}B", value, value < 99.95 ? 1 : 0, units[0]);
}

std::string listed(const std::vector<std::string>& items, size_t most,
                   std::string_view conjunction) {
  if (items.size() <= 1) return items.empty() ? "" : items[0];
  const bool cut = items.size() > most + 1;
  const auto end = cut ? items.begin() + most : items.end() - 1;
  return fmt::format("{} {} {}", fmt::join(items.begin(), end, ", "), conjunction,
                     cut ? with_commas(items.size() - most) + " more" : items.back());
}

std::string listed_paths(const std::vector<std::string>& paths, size_t most) {
  if (paths.size() <= 1) return listed(paths);
  std::string_view folder = paths[0];
  for (const std::string& path : paths) {
    const auto same = std::mismatch(folder.begin(), folder.end(), path.begin(), path.end());
    folder = folder.substr(0, same.first - folder.begin());
  }
  folder = folder.substr(0, folder.rfind('/') + 1);
  if (folder.size() <= 1) return listed(paths, most);
  const auto names = map_to(paths, [&](const std::string& p) { return p.substr(folder.size()); });
  return fmt::format("{} in {}", listed(names, most), folder);
}

void cut_short(std::vector<std::string>& lines, size_t most, std::string_view hint) {
  if (lines.size() <= most + 1) return;
  lines[most] = fmt::format("and {} more{}", with_commas(lines.size() - most), hint);
  lines.resize(most + 1);
}

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string shortened(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  size_t end = most - 3;
  while (end > 0 && (text[end] & 0xc0) == 0x80) --end;  // Keeps a UTF-8 sequence whole.
  return std::string(text.substr(0, end)) + "...";
}

}  // namespace cuvet
