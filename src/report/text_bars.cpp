#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "report/chart.h"
#include "report/scale.h"

namespace cuvet {

std::vector<std::string> draw_in_text(const Bars& bars) {
  constexpr double longest_bar = 36;
  size_t label_width = 0;
  for (const Bar& bar : bars.bars)
    label_width = std::max(label_width, display_width(printable(bar.label)));
  const std::vector<double> shares = shares_of_longest(bars);
  std::vector<std::string> lines;
  for (size_t i = 0; i < shares.size(); ++i) {
    const auto cells = static_cast<size_t>(std::ceil(shares[i] * longest_bar));
    lines.push_back(fmt::format("{:>{}} |{} {}", printable(bars.bars[i].label), label_width,
                                std::string(cells, '#'), bars.bars[i].text));
  }
  return lines;
}

}  // namespace cuvet
