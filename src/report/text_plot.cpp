// A plot in box-drawing characters. A line runs along the grid of cells; each cell remembers the
// sides that it crosses, and those pick the character. Series differ in stroke, not in colour.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "report/chart.h"
#include "report/scale.h"

namespace cuvet {
namespace {

constexpr int plot_columns = 78;
constexpr int most_plot_rows = 13;

enum Side : uint8_t { left_side = 1, right_side = 2, top_side = 4, bottom_side = 8 };

// A character for each set of sides.
using Stroke = std::array<std::string_view, 16>;
constexpr Stroke strokes[] = {
    {"─", "─", "─", "─", "│", "╯", "╰", "┴", "│", "╮", "╭", "┬", "│", "┤", "├", "┼"},
    {"═", "═", "═", "═", "║", "╝", "╚", "╩", "║", "╗", "╔", "╦", "║", "╣", "╠", "╬"},
    {"━", "━", "━", "━", "┃", "┛", "┗", "┻", "┃", "┓", "┏", "┳", "┃", "┫", "┣", "╋"},
    {"┄", "┄", "┄", "┄", "┆", "┘", "└", "┴", "┆", "┐", "┌", "┬", "┆", "┤", "├", "┼"},
};
constexpr std::string_view markers[] = {"●", "○", "■", "□", "▲", "△", "+", "x"};

// What a series is drawn with. Lines past the last stroke are traced with a marker.
struct Pen {
  const Stroke* stroke;
  std::string_view marker;

  std::string_view glyph(uint8_t sides) const { return stroke ? (*stroke)[sides] : marker; }
};

std::vector<Pen> pens_for(const Plot& plot) {
  size_t lines = 0;
  size_t marked = 0;
  return map_to(plot.series, [&](const Series& series) {
    if (series.shape != Series::Shape::dots && lines < std::size(strokes))
      return Pen{&strokes[lines++]};
    return Pen{nullptr, markers[marked++ % std::size(markers)]};
  });
}

class TextCanvas {
 public:
  TextCanvas(const Plot& plot, const PlotFrame& frame, int columns, int rows)
      : plot_(plot), frame_(frame), columns_(columns), rows_(rows), cells_(columns * rows) {}

  int column_of(double x) const { return std::lround(frame_.x.position(x) * (columns_ - 1)); }
  int row_of(double y) const { return std::lround(frame_.y.position(y) * (rows_ - 1)); }

  void draw(const Series& series, const Pen& pen) {
    const auto spot_of = [&](const Point& p) { return Spot{column_of(p.x), row_of(p.y)}; };
    const Point* last = nullptr;  // A point that cannot be shown leaves a gap.
    for (const Point& point : series.points) {
      const bool shown = can_show(plot_, point);
      if (shown) mark(spot_of(point), pen, 0);
      if (shown && last != nullptr && series.shape != Series::Shape::dots)
        join(spot_of(*last), spot_of(point), series.shape, pen);
      last = shown ? &point : nullptr;
    }
  }

  // Writes a label beside its point, if there is room.
  void label(const Point& point) {
    if (point.label.empty() || !can_show(plot_, point)) return;
    const std::string text = printable(point.label);
    const int width = display_width(text);
    const Spot spot{column_of(point.x), row_of(point.y)};
    for (const int up : {0, 1, -1})
      for (const int across : {2, -1 - width})
        if (write({spot.column + across, spot.row + up}, text, width)) return;
  }

  std::string line(int row) const {
    std::string out;
    for (int column = 0; column < columns_; ++column) {
      const Ink& ink = cells_[row * columns_ + column];
      out += ink.pen ? ink.pen->glyph(ink.sides) : ink.text ? std::string_view(*ink.text) : " ";
    }
    return out;
  }

 private:
  struct Spot {
    int column;
    int row;  // From the bottom.
  };

  struct Ink {
    const Pen* pen = nullptr;
    uint8_t sides = 0;
    std::optional<std::string> text;  // A label is in its first cell, and the rest are empty.
  };

  Ink& at(Spot spot) { return cells_[spot.row * columns_ + spot.column]; }

  void mark(Spot spot, const Pen& pen, uint8_t side) {
    Ink& ink = at(spot);
    ink.sides = (ink.pen == &pen ? ink.sides : 0) | side;
    ink.pen = &pen;
  }

  void join(Spot from, Spot to, Series::Shape shape, const Pen& pen) {
    Spot spot = from;
    const auto move = [&](int& coordinate, int goal, Side lower, Side higher) {
      while (coordinate != goal) {
        const bool rising = coordinate < goal;
        mark(spot, pen, rising ? higher : lower);
        coordinate += rising ? 1 : -1;
        mark(spot, pen, rising ? lower : higher);
      }
    };
    const int span = std::abs(to.column - from.column);
    for (int i = 1; i <= span && shape == Series::Shape::line; ++i) {
      move(spot.column, from.column + (to.column - from.column) / span * i, left_side, right_side);
      const double risen = static_cast<double>(to.row - from.row) * i / span;
      move(spot.row, from.row + std::lround(risen), bottom_side, top_side);
    }
    move(spot.column, to.column, left_side, right_side);
    move(spot.row, to.row, bottom_side, top_side);
  }

  bool write(Spot start, const std::string& text, int width) {
    if (start.row < 0 || start.row >= rows_ || start.column < 0 || start.column + width > columns_)
      return false;
    for (int i = std::max(start.column - 1, 0); i <= start.column + width && i < columns_; ++i)
      if (const Ink& ink = at({i, start.row}); ink.pen || ink.text) return false;
    for (int i = 0; i < width; ++i) at({start.column + i, start.row}).text = i == 0 ? text : "";
    return true;
  }

  const Plot& plot_;
  const PlotFrame& frame_;
  int columns_;
  int rows_;
  std::vector<Ink> cells_;
};

std::string fitted(std::string_view text, size_t most) { return shortened(printable(text), most); }

void add_x_axis(std::vector<std::string>& lines, const TextCanvas& canvas, const AxisScale& scale,
                int margin) {
  std::vector<std::string> rule(plot_columns - margin, "─");
  std::string labels;
  for (const Tick& tick : scale.ticks()) {
    const int column = canvas.column_of(tick.value);
    const int width = tick.label.size();
    const int start = std::clamp(margin + column - width / 2, 0, plot_columns - width);
    if (start <= std::ssize(labels) && !labels.empty()) continue;
    rule[column] = "┬";
    labels.resize(start, ' ');
    labels += tick.label;
  }
  lines.push_back(std::string(margin - 1, ' ') + "└" + joined(rule, ""));
  lines.push_back(labels);
}

void add_legend(std::vector<std::string>& lines, const Plot& plot, const std::vector<Pen>& pens,
                int margin) {
  std::string line;
  for (size_t i = 0; i < pens.size(); ++i) {
    if (plot.series[i].name.empty()) continue;
    const std::string_view glyph = pens[i].glyph(0);
    const std::string entry =
        fmt::format("{}{} {}", glyph, pens[i].stroke ? glyph : "", fitted(plot.series[i].name, 50));
    if (!line.empty() && display_width(line) + 3 + display_width(entry) > plot_columns)
      lines.push_back(std::exchange(line, ""));
    line.append(line.empty() ? margin : 3, ' ').append(entry);
  }
  if (!line.empty()) lines.push_back(line);
}

}  // namespace

std::vector<std::string> draw_in_text(const Plot& plot) {
  const std::optional<PlotFrame> frame = frame_of(plot, 7, 6);
  if (!frame) return {"(nothing to draw)"};

  // Each tick gets a row of its own, the same distance from the next.
  const int steps = frame->y.ticks().size() - 1;
  const int rows = (most_plot_rows - 1) / steps * steps + 1;
  int margin = 0;
  for (const Tick& tick : frame->y.ticks()) margin = std::max<int>(margin, tick.label.size() + 2);

  const std::vector<Pen> pens = pens_for(plot);
  TextCanvas canvas(plot, *frame, plot_columns - margin, rows);
  for (const bool dots : {false, true})  // Dots lie over lines.
    for (size_t i = 0; i < pens.size(); ++i)
      if ((plot.series[i].shape == Series::Shape::dots) == dots)
        canvas.draw(plot.series[i], pens[i]);
  for (const Series& series : plot.series)
    for (const Point& point : series.points) canvas.label(point);

  std::vector<std::string> lines;
  if (!plot.y.title.empty()) lines.push_back(fitted(plot.y.title, plot_columns));
  for (int row = rows - 1; row >= 0; --row) {
    const Tick* tick =
        first_where(frame->y.ticks(), [&](const Tick& t) { return canvas.row_of(t.value) == row; });
    lines.push_back(fmt::format("{:>{}} {}{}", tick ? tick->label : "", margin - 2,
                                tick ? "┤" : "│", canvas.line(row)));
  }
  add_x_axis(lines, canvas, frame->x, margin);
  if (!plot.x.title.empty())
    lines.push_back(fmt::format("{:>{}}", fitted(plot.x.title, plot_columns), plot_columns));
  if (plot.series.size() > 1) add_legend(lines, plot, pens, margin);
  for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
  return lines;
}

}  // namespace cuvet
