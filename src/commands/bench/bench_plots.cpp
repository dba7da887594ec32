#include "base/lists.h"
#include "commands/bench/bench.h"

namespace cuvet {
namespace {

using PointsOfRun = std::function<std::vector<Point>(const JudgedRun&)>;

// A series for each run that has points. A plot with none is left out.
void add_plot(std::vector<Block>& blocks, Plot plot, const std::vector<JudgedRun>& runs,
              const PointsOfRun& points_of, Series::Shape shape = Series::Shape::line) {
  for (const JudgedRun& judged : runs)
    if (auto points = points_of(judged); !points.empty())
      plot.series.push_back({judged.label, std::move(points), shape});
  if (!plot.series.empty()) blocks.emplace_back(std::move(plot));
}

PointsOfRun sweep_points(const char* id, double x_unit = 1) {
  return [=](const JudgedRun& judged) {
    const Sweep* sweep = judged.sweep(id);
    if (sweep == nullptr) return std::vector<Point>();
    return map_to(sweep->points, [&](const SweepPoint& p) { return Point{p.x / x_unit, p.value}; });
  };
}

using Reading = std::optional<double> Conditions::*;

// Against time, unless `x` is given.
PointsOfRun burn_points(Reading y, Reading x = nullptr) {
  return [=](const JudgedRun& judged) {
    std::vector<Point> points;
    for (const BurnSample& sample : judged.run.burn) {
      const auto along = x != nullptr ? sample.conditions.*x : sample.seconds;
      if (const auto up = sample.conditions.*y; along && up) points.push_back({*along, *up});
    }
    return points;
  };
}

Plot roofline(const JudgedRun& judged) {
  constexpr double least_intensity = 0.125;
  constexpr double most_intensity = 4096;
  Plot plot{"Roofline of " + judged.label,
            {"operations per byte", Axis::Scale::logarithmic},
            {"TFLOPS", Axis::Scale::logarithmic},
            {},
            "From the measured rates. Left of a corner, memory is the limit."};
  const Judged* read = judged.result("memory-read");
  const double terabytes = read != nullptr ? read->measurement.value / 1e3 : 0;
  for (const std::string_view type : {"fp8", "fp16", "tf32", "fp32", "fp64"}) {
    double top = 0;
    for (const Judged& result : judged.results)
      if (result.test->id.ends_with(type)) top = std::max(top, result.measurement.value);
    if (top <= 0 || terabytes <= 0) continue;
    const double corner = top / terabytes;
    const double start = std::min(least_intensity, corner);
    plot.series.push_back(
        {std::string(type),
         {{start, start * terabytes}, {corner, top}, {std::max(most_intensity, corner), top}}});
  }
  return plot;
}

}  // namespace

std::vector<Block> sweep_plots(const std::vector<JudgedRun>& runs) {
  using enum Axis::Scale;
  std::vector<Block> blocks;
  for (const JudgedRun& judged : runs)
    if (Plot plot = roofline(judged); !plot.series.empty()) blocks.emplace_back(std::move(plot));
  add_plot(blocks,
           {"Bandwidth by working set",
            {"working set", bytes},
            {"GB/s", logarithmic},
            {},
            "The steps are L1, L2 and DRAM."},
           runs, sweep_points("cache-bandwidth"));
  add_plot(blocks, {"Latency by working set", {"working set", bytes}, {"ns"}}, runs,
           sweep_points("cache-latency"));
  add_plot(blocks,
           {"Bandwidth by stride",
            {"distance between warps", bytes},
            {"GB/s"},
            {},
            "A dip is a stride that falls on few channels, or on more pages than the TLB holds."},
           runs, sweep_points("stride"));
  add_plot(blocks, {"Bandwidth by address", {"GB into the memory"}, {"GB/s"}}, runs,
           sweep_points("address", 1e9));
  add_plot(
      blocks,
      {"Shared memory by conflicts", {"lanes on one bank", logarithmic}, {"GB/s", logarithmic}},
      runs, sweep_points("shared-conflicts"));
  return blocks;
}

std::vector<Block> burn_plots(const std::vector<JudgedRun>& runs) {
  const Axis time{"seconds"};
  const Axis clock{"clock (MHz)"};
  const Axis power{"power (W)"};
  const Axis heat{"temperature (C)"};
  std::vector<Block> blocks;
  add_plot(blocks, {"Clock over time", time, clock}, runs, burn_points(&Conditions::sm_mhz));
  add_plot(blocks, {"Temperature over time", time, heat}, runs, burn_points(&Conditions::celsius));
  add_plot(blocks, {"Clock against power", power, clock}, runs,
           burn_points(&Conditions::sm_mhz, &Conditions::watts), Series::Shape::dots);
  add_plot(blocks, {"Clock against temperature", heat, clock}, runs,
           burn_points(&Conditions::sm_mhz, &Conditions::celsius), Series::Shape::dots);
  return blocks;
}

}  // namespace cuvet
