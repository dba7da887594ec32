// A plot as SVG. Its size follows its pixels rather than its points, and page.css colours it.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "report/page/markup.h"
#include "report/scale.h"

namespace cuvet {
namespace {

constexpr int series_colours = 8;
constexpr double letter_width = 6.6;
constexpr double letter_height = 14;
constexpr size_t most_hover_points = 400;
constexpr size_t most_point_labels = 40;

struct Pixel {
  double x;
  double y;
};

struct Box {
  double left;
  double top;
  double right;
  double bottom;

  bool meets(const Box& other) const {
    return left < other.right && other.left < right && top < other.bottom && other.top < bottom;
  }
};

// The data of a <path>. Of neighbours in one column of pixels it keeps the first, the last, the
// highest and the lowest, which draw the same picture as all of them.
class ThinnedPath {
 public:
  explicit ThinnedPath(bool steps) : steps_(steps) {}

  void add(Pixel pixel) {
    if (!column_.empty() && std::floor(pixel.x) != std::floor(column_[0].x)) flush();
    column_.push_back(pixel);
  }

  void lift_pen() {
    flush();
    drawing_ = false;
  }

  const std::string& data() const { return data_; }

 private:
  void flush() {
    if (column_.empty()) return;
    const auto [top, bottom] = std::ranges::minmax_element(column_, {}, &Pixel::y);
    for (const auto& pixel : std::set{column_.begin(), top, bottom, column_.end() - 1}) {
      // A stroke of no length shows a lone point.
      const std::string_view step = !drawing_ ? "M{:.1f} {:.1f}h0"
                                    : steps_  ? "H{:.1f}V{:.1f}"
                                              : "L{:.1f} {:.1f}";
      data_ += fmt::format(fmt::runtime(step), pixel->x, pixel->y);
      drawing_ = true;
    }
    column_.clear();
  }

  bool steps_;
  bool drawing_ = false;
  std::vector<Pixel> column_;
  std::string data_;
};

class SvgPlot {
 public:
  SvgPlot(const Plot& plot, const PlotFrame& frame, double width, double height)
      : plot_(plot),
        frame_(frame),
        width_(width),
        height_(height),
        area_{0, 32, width - 28, height - 44} {
    for (const Tick& tick : frame.y.ticks())
      area_.left = std::max(area_.left, tick.label.size() * letter_width + 16);
  }

  std::string draw() {
    put(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} against {}">)", width_, height_,
        html_text(plot_.y.title), html_text(plot_.x.title));
    draw_axes();
    for (const bool dots : {false, true}) {  // Dots lie over lines.
      for (size_t i = 0; i < plot_.series.size(); ++i) {
        const Series& series = plot_.series[i];
        if ((series.shape == Series::Shape::dots) != dots) continue;
        put(R"(<g class="series{}">)", i % series_colours);
        if (!dots) draw_line(series);
        draw_points(series);
        put("</g>");
      }
    }
    for (const Series& series : plot_.series)
      for (const Point& point : series.points) draw_label(point);
    return std::move(out_) + "</svg>";
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  void put_text(Pixel at, std::string_view name, std::string_view text) {
    put(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", at.x, at.y, name, html_text(text));
  }

  double x_of(double value) const {
    return std::lerp(area_.left, area_.right, frame_.x.position(value));
  }
  double y_of(double value) const {
    return std::lerp(area_.bottom, area_.top, frame_.y.position(value));
  }
  Pixel pixel_of(const Point& point) const { return {x_of(point.x), y_of(point.y)}; }

  void draw_axes() {
    for (const Tick& tick : frame_.y.ticks()) {
      put(R"(<path class="grid" d="M{:.1f} {:.1f}H{}"/>)", area_.left, y_of(tick.value),
          area_.right);
      put_text({area_.left - 10, y_of(tick.value) + 4}, "end", tick.label);
    }
    for (const Tick& tick : frame_.x.ticks()) {
      put(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", x_of(tick.value), area_.top,
          area_.bottom + 5);
      put_text({x_of(tick.value), area_.bottom + 19}, "middle", tick.label);
    }
    put_text({0, 14}, "axis", plot_.y.title);
    put_text({(area_.left + area_.right) / 2, height_ - 5}, "axis middle", plot_.x.title);
  }

  void draw_line(const Series& series) {
    ThinnedPath path(series.shape == Series::Shape::steps);
    for (const Point& point : series.points) {
      if (can_show(plot_, point))
        path.add(pixel_of(point));
      else
        path.lift_pen();
    }
    path.lift_pen();
    put(R"(<path class="line{}" d="{}"/>)",
        series.points.size() > most_hover_points ? " dense" : "", path.data());
  }

  // The points of a line show only under the pointer, and only if they are few.
  void draw_points(const Series& series) {
    const bool dots = series.shape == Series::Shape::dots;
    const bool few = series.points.size() <= most_hover_points;
    if (!dots && !few) return;
    const double grain = few ? 1 : 4;
    std::set<std::pair<long, long>> drawn;
    for (const Point& point : series.points) {
      if (!can_show(plot_, point)) continue;
      const Pixel at = pixel_of(point);
      if (!drawn.emplace(std::lround(at.x / grain), std::lround(at.y / grain)).second) continue;
      put(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="{}"><title>{}</title></circle>)",
          dots ? "dot" : "hover", at.x, at.y, few ? 4.5 : 3, tooltip(series, point));
    }
  }

  std::string tooltip(const Series& series, const Point& point) const {
    const auto line = [](const Axis& axis, double value) {
      return html_text(axis.title + ": " + axis_value_text(axis, value, 4));
    };
    return fmt::format("{}\n{}\n{}", html_text(point.label.empty() ? series.name : point.label),
                       line(plot_.x, point.x), line(plot_.y, point.y));
  }

  // In the first corner of its point that is free of other labels.
  void draw_label(const Point& point) {
    if (point.label.empty() || labels_.size() == most_point_labels || !can_show(plot_, point))
      return;
    const std::string text = shortened(printable(point.label), 40);
    const double width = display_width(text) * letter_width;
    const Pixel at = pixel_of(point);
    for (const double top : {at.y - letter_height - 5, at.y + 5}) {
      for (const bool right : {true, false}) {
        const double left = right ? at.x + 6 : at.x - 6 - width;
        const Box box{left, top, left + width, top + letter_height};
        if (box.left < area_.left || box.right > width_ || box.bottom > area_.bottom ||
            any_of(labels_, [&](const Box& other) { return box.meets(other); }))
          continue;
        labels_.push_back(box);
        return put_text({right ? box.left : box.right, box.bottom - 3},
                        right ? "label" : "label end", text);
      }
    }
  }

  const Plot& plot_;
  const PlotFrame& frame_;
  double width_;
  double height_;
  Box area_;
  std::vector<Box> labels_;
  std::string out_;
};

}  // namespace

std::string html_plot(const Plot& plot, bool wide) {
  const std::optional<PlotFrame> frame = frame_of(plot, wide ? 14 : 8, 7);
  if (!frame) return html_element("p", "Nothing to draw.", "faint");
  std::string out = SvgPlot(plot, *frame, wide ? 1120 : 532, wide ? 340 : 290).draw();
  if (plot.series.size() < 2) return out;
  out += R"(<ul class="legend">)";
  for (size_t i = 0; i < plot.series.size(); ++i)
    out +=
        html_element("li", plot.series[i].name,
                     fmt::format("series{} {}", i % series_colours,
                                 plot.series[i].shape == Series::Shape::dots ? "dots" : "lines"));
  return out + "</ul>";
}

}  // namespace cuvet
