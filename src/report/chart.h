// Pictures, as data. Each printer draws them in its own way.
#pragma once

#include <string>
#include <vector>

namespace cuvet {

struct Axis {
  enum class Scale { linear, logarithmic, bytes };  // `bytes` is logarithmic, marked 1 KiB, 1 MiB.

  std::string title;  // With the unit: "clock (MHz)".
  Scale scale = Scale::linear;
};

struct Point {
  double x;
  double y;
  std::string label;  // Optional.
};

struct Series {
  enum class Shape { line, steps, dots };

  std::string name;
  std::vector<Point> points;
  Shape shape = Shape::line;
};

struct Plot {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::string caption;
};

struct Bar {
  std::string label;
  double length;
  std::string text;  // Stands beside the bar.
};

struct Bars {
  std::string title;
  std::vector<Bar> bars;
  std::string caption;
};

// Lines of at most 80 columns.
std::vector<std::string> draw_in_text(const Plot& plot);
std::vector<std::string> draw_in_text(const Bars& bars);

}  // namespace cuvet
