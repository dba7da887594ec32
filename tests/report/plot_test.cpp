#include <cmath>
#include <limits>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/prose.h"
#include "report/scale.h"
#include "support/property.h"
#include "support/sandbox.h"

namespace cuvet::test {
namespace {

using Scale = Axis::Scale;
using Shape = Series::Shape;

Strings tick_labels(Scale scale, double low, double high) {
  return map_to(AxisScale({"", scale}, low, high, 6, AxisScale::Ends::at_ticks).ticks(),
                &Tick::label);
}

TEST(Plot, MarksRoundValues) {
  EXPECT_THAT(tick_labels(Scale::linear, 0, 1980),
              ElementsAre("0", "500", "1,000", "1,500", "2,000"));
  EXPECT_THAT(tick_labels(Scale::linear, -0.1, 0.3), ElementsAre("-0.1", "0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(tick_labels(Scale::linear, 60, 60).size(), testing::Ge(3));
  EXPECT_THAT(tick_labels(Scale::logarithmic, 3, 40), ElementsAre("2", "5", "10", "20", "50"));
  EXPECT_THAT(tick_labels(Scale::logarithmic, 0.2, 900),
              ElementsAre("0.1", "1", "10", "100", "1,000"));
  EXPECT_THAT(tick_labels(Scale::bytes, 4096, 1 << 24),
              ElementsAre("4 KiB", "16 KiB", "64 KiB", "256 KiB", "1 MiB", "4 MiB", "16 MiB"));
}

TEST(Plot, DrawsLinesStepsAndDots) {
  Series latency{"latency", {}, Shape::steps};
  for (int power = 12; power <= 30; ++power)
    latency.points.push_back({std::exp2(power), power < 18 ? 33. : power < 25 ? 270. : 660.});
  const Plot staircase{"", {"working set", Scale::bytes}, {"cycles"}, {latency}};

  const Plot roofline{"",
                      {"FLOP per byte", Scale::logarithmic},
                      {"TFLOP/s", Scale::logarithmic},
                      {{"FP32", {{0.1, 0.3}, {20, 60}, {2000, 60}}},
                       {"FP16", {{20, 60}, {300, 900}, {2000, 900}}},
                       {"kernels", {{0.25, 0.2, "saxpy"}, {900, 300, "gemm"}}, Shape::dots}}};

  Series frames{"frame time"};
  for (int i = 0; i < 100'000; ++i)
    frames.points.push_back({i / 10., i % 25'000 == 9'999 ? 48 : 16 + std::sin(i)});
  for (int i = 70'000; i < 78'000; ++i) frames.points[i].y = std::nan("");
  const Plot capture{"", {"time (s)"}, {"frame time (ms)"}, {frames}};

  std::string all;
  for (const Plot* plot : {&staircase, &roofline, &capture})
    all.append(joined(draw_in_text(*plot), "\n")).append("\n\n");
  expect_golden(all, "report/plots.txt");
}

TEST(Plot, BarsLineUpWhateverTheirLengthsAndLabels) {
  const double endless = std::numeric_limits<double>::infinity();
  EXPECT_THAT(draw_in_text(Bars{"", {{"\t", 2, "two"}, {"b", 1, "one"}, {"c", endless, "?"}}}),
              ElementsAre("\\x09 |" + std::string(36, '#') + " two",
                          "   b |" + std::string(18, '#') + " one", "   c | ?"));
}

TEST(Plot, FitsAnyNumbersInEightyColumns) {
  using Limits = std::numeric_limits<double>;
  const std::vector<double> values = {0,
                                      -0.0,
                                      1,
                                      1 + 1e-15,
                                      1 + 1e-6,
                                      -3,
                                      0.1,
                                      1000,
                                      1e12,
                                      1e12 + 1,
                                      1e150,
                                      -1e150,
                                      1e-150,
                                      3e-150,
                                      Limits::max(),
                                      Limits::denorm_min(),
                                      Limits::infinity(),
                                      Limits::quiet_NaN()};
  for_all(300, [&](Dice& dice) {
    const auto axis = [&] { return Axis{std::string(90, 't'), Scale(dice.between(0, 2))}; };
    Plot plot{"", axis(), axis()};
    for (int s = dice.between(0, 6); s > 0; --s) {
      plot.series.push_back(
          {std::string(dice.between(0, 60), '\x1b'), {}, Shape(dice.between(0, 2))});
      for (int p = dice.between(0, 3); p > 0; --p)
        plot.series.back().points.push_back({dice.pick(values), dice.pick(values), "é\n"});
    }
    for (const std::string& line : draw_in_text(plot))
      require(display_width(line) <= 78 && printable(line) == line, line);
    if (const auto frame = frame_of(plot, 7, 6))
      for (const AxisScale* scale : {&frame->x, &frame->y})
        require(scale->position(scale->ticks().at(0).value) <
                        scale->position(scale->ticks().at(1).value) &&
                    scale->ticks()[0].label != scale->ticks()[1].label,
                "ticks are apart");
  });
}

}  // namespace
}  // namespace cuvet::test
