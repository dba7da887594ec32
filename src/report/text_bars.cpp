#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "report/chart.h"

namespace cuvet {

std::vector<std::string> draw_in_text(const Bars& bars) {
  constexpr double longest_bar = 36;
  size_t label_width = 0;
  double longest = 0;
  for (const Bar& bar : bars.bars) {
    label_width = std::max(label_width, display_width(bar.label));
    longest = std::max(longest, bar.length);
  }
  std::vector<std::string> lines;
  for (const Bar& bar : bars.bars) {
    const double cells = bar.length > 0 ? std::ceil(bar.length / longest * longest_bar) : 0;
    lines.push_back(fmt::format("{:>{}} |{} {}", bar.label, label_width,
                                std::string(static_cast<size_t>(cells), '#'), bar.text));
  }
  return lines;
}

}  // namespace cuvet
