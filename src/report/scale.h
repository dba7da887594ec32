// Where values fall on a plot's axes, and which round values are marked. Every printer shares it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/chart.h"

namespace cuvet {

struct Tick {
  double value;
  std::string label;
};

class AxisScale {
 public:
  enum class Ends { at_data, at_ticks };

  // Covers `low` to `high`, which the axis must be able to show, in at most about `most_steps`.
  AxisScale(const Axis& axis, double low, double high, int most_steps, Ends ends);

  // From 0 to 1, for the values that the scale covers.
  double position(double value) const;

  // At least two, in rising order.
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  double warp(double value) const;

  bool linear_;
  double start_;  // Warped, as is `end_`.
  double end_;
  std::vector<Tick> ticks_;
};

// False for NaN, for infinities, and for what has no logarithm on an axis that needs one.
bool can_show(const Plot& plot, const Point& point);

struct PlotFrame {
  AxisScale x;
  AxisScale y;
};

// None if the plot has no point that it can show.
std::optional<PlotFrame> frame_of(const Plot& plot, int most_x_steps, int most_y_steps);

// For each bar, from 0 to 1. A length that is negative or not finite gives 0.
std::vector<double> shares_of_longest(const Bars& chart);

// "1,500", "0.25" or "64 KiB", as the axis would have it.
std::string axis_value_text(const Axis& axis, double value, int digits);

}  // namespace cuvet
