#include "report/scale.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/lists.h"
#include "base/prose.h"

namespace cuvet {
namespace {

// Inside these bounds, no difference or rounded end overflows.
constexpr double largest_shown = 1e150;
constexpr double smallest_shown = 1e-150;
constexpr double rounding_slack = 1e-6;  // Of one step.

bool fits_axis(const Axis& axis, double value) {
  return value <= largest_shown &&
         value >= (axis.scale == Axis::Scale::linear ? -largest_shown : smallest_shown);
}

// The multiples of `step` from the last at or below `low` to the first at or above `high`.
std::vector<double> multiples_around(double low, double high, double step) {
  const double first = std::floor(low / step + rounding_slack);
  const auto steps = std::lround(std::ceil(high / step - rounding_slack) - first);
  std::vector<double> values;
  for (long i = 0; i <= std::max(steps, 1L); ++i) values.push_back((first + i) * step);
  return values;
}

// The `n`th number of ..., 0.5, 1, 2, 5, 10, ..., where the 0th is 1.
double round_number(double n) {
  constexpr double leading[] = {1, 2, 5};
  const double decade = std::floor(n / 3);
  return leading[std::lround(n - 3 * decade)] * std::pow(10, decade);
}

std::vector<double> linear_ticks(double low, double high, int most_steps) {
  for (double n = 3 * std::floor(std::log10((high - low) / most_steps));; ++n) {
    std::vector<double> values = multiples_around(low, high, round_number(n));
    if (std::ssize(values) <= most_steps + 1) return values;
  }
}

std::vector<double> power_ticks(double low, double high, int most_steps, double base) {
  const double first = std::log(low) / std::log(base);
  const double last = std::log(high) / std::log(base);
  for (double stride = 1;; ++stride) {
    const std::vector<double> powers = multiples_around(first, last, stride);
    if (std::ssize(powers) <= most_steps + 1)
      return map_to(powers, [&](double power) { return std::pow(base, power); });
  }
}

// 1, 2, 5, 10 if there is room for them, or else powers of ten.
std::vector<double> decimal_ticks(double low, double high, int most_steps) {
  double n = 3 * std::floor(std::log10(low));
  while (round_number(n + 1) <= low) ++n;
  std::vector<double> values = {round_number(n)};
  while (values.back() < high) values.push_back(round_number(++n));
  return std::ssize(values) <= most_steps + 1 ? values : power_ticks(low, high, most_steps, 10);
}

}  // namespace

std::string axis_value_text(const Axis& axis, double value, int digits) {
  if (axis.scale == Axis::Scale::bytes) {
    constexpr std::string_view units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < std::size(units); ++unit) value /= 1024;
    return fmt::format("{:.{}g} {}", value, std::max(digits, 4), units[unit]);
  }
  const double size = std::abs(value);
  const bool whole = size >= std::pow(10, digits - 1) || std::abs(size - std::round(size)) < 1e-9;
  if (whole && size >= 1000 && size < 1e12)
    return (value < 0 ? "-" : "") + with_commas(std::llround(size));
  return fmt::format("{:.{}g}", value + 0.0, digits);  // Adding 0 turns -0 into 0.
}

AxisScale::AxisScale(const Axis& axis, double low, double high, int most_steps, Ends ends)
    : linear_(axis.scale == Axis::Scale::linear) {
  const double size = std::max(std::abs(low), std::abs(high));
  if (high - low <= size * 1e-7 + smallest_shown) {  // In effect one value: put it in the middle.
    const double room = size > smallest_shown ? size : 1;
    low = linear_ ? low - room : low / 2;
    high += room;
  }
  std::vector<double> values = linear_ ? linear_ticks(low, high, most_steps)
                               : axis.scale == Axis::Scale::bytes
                                   ? power_ticks(low, high, most_steps, 2)
                                   : decimal_ticks(low, high, most_steps);
  start_ = warp(low);
  end_ = warp(high);
  if (ends == Ends::at_data) {
    const double slack = (end_ - start_) / 25;  // A tick this near is worth reaching for.
    auto inside = filtered(values, [&](double value) {
      return warp(value) >= start_ - slack && warp(value) <= end_ + slack;
    });
    if (inside.size() >= 2) values = std::move(inside);
  }
  start_ = std::min(start_, warp(values.front()));
  end_ = std::max(end_, warp(values.back()));
  for (const double value : values) ticks_.push_back({value, axis_value_text(axis, value, 10)});
}

double AxisScale::warp(double value) const { return linear_ ? value : std::log(value); }

double AxisScale::position(double value) const {
  return std::clamp((warp(value) - start_) / (end_ - start_), 0.0, 1.0);
}

std::vector<double> shares_of_longest(const Bars& chart) {
  const auto lengths = map_to(chart.bars, [](const Bar& bar) {
    return std::isfinite(bar.length) ? std::max(bar.length, 0.0) : 0.0;
  });
  double longest = 0;
  for (const double length : lengths) longest = std::max(longest, length);
  return map_to(lengths, [&](double length) { return length > 0 ? length / longest : 0.0; });
}

bool can_show(const Plot& plot, const Point& point) {
  return fits_axis(plot.x, point.x) && fits_axis(plot.y, point.y);
}

std::optional<PlotFrame> frame_of(const Plot& plot, int most_x_steps, int most_y_steps) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Point low{infinity, infinity};
  Point high{-infinity, -infinity};
  for (const Series& series : plot.series) {
    for (const Point& point : series.points) {
      if (!can_show(plot, point)) continue;
      low.x = std::min(low.x, point.x);
      low.y = std::min(low.y, point.y);
      high.x = std::max(high.x, point.x);
      high.y = std::max(high.y, point.y);
    }
  }
  if (low.x > high.x) return std::nullopt;
  // Heights compare truly only from zero, so start there unless it would flatten the picture.
  if (plot.y.scale == Axis::Scale::linear && low.y > 0 && low.y <= high.y / 2) low.y = 0;
  // A level line stays level: its noise must not fill the picture.
  if (plot.y.scale == Axis::Scale::linear && low.y > 0 && low.y < high.y)
    low.y = std::min(low.y, 0.9 * high.y);
  return PlotFrame{{plot.x, low.x, high.x, most_x_steps, AxisScale::Ends::at_data},
                   {plot.y, low.y, high.y, most_y_steps, AxisScale::Ends::at_ticks}};
}

}  // namespace cuvet
