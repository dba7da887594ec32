#include <cmath>

#include "base/lists.h"
#include "base/prose.h"
#include "commands/bench/bench.h"
#include "device/throttle.h"
#include "measure/monitor.h"
#include "report/figures.h"

namespace cuvet {
namespace {

std::string whole_or_blank(std::optional<double> value) {
  return value ? fmt::format("{:.0f}", *value) : "";
}

Tone tone_of(BenchVerdict verdict) {
  constexpr Tone tones[] = {Tone::good,  Tone::faint,   Tone::faint,
                            Tone::faint, Tone::caution, Tone::bad};
  return tones[static_cast<int>(verdict)];
}

std::string remarks_on(const Judged& result) {
  auto remarks =
      throttle::names(result.measurement.conditions.throttle.value_or(0) & ~throttle::harmless);
  if (!result.measurement.peer.empty()) remarks.push_back("to " + result.measurement.peer);
  if (!result.cause.empty() && result.verdict != BenchVerdict::wrong)
    remarks.push_back(result.cause);
  return joined(remarks, "; ");
}

Table results_table(const JudgedRun& judged) {
  Table table{.columns = {{"test"},
                          {"result", true},
                          {""},
                          {"noise", true},
                          {"peak", true},
                          {"share", true},
                          {"MHz", true},
                          {"W", true},
                          {"per joule", true},
                          {"verdict"},
                          {""}}};
  if (judged.price) table.columns.insert(table.columns.end() - 2, {"per dollar", true});
  for (const Judged& result : judged.results) {
    const Measurement& measured = result.measurement;
    const BenchUnit& unit = result.test->unit;
    const auto per_joule = result.per_joule();
    std::vector<Cell> row(table.columns.size() - 2);
    if (measured.skipped.empty())
      row = {{},
             {figure_text(measured.value), Tone::strong},
             std::string(unit.name),
             {fmt::format("{:.1f}%", 100 * measured.noise), Tone::faint},
             result.peak ? figure_text(*result.peak) : "",
             result.peak ? fmt::format("{:.0f}%", 100 * *result.share()) : "",
             whole_or_blank(measured.conditions.sm_mhz),
             whole_or_blank(measured.conditions.watts),
             per_joule ? fmt::format("{} {}", figure_text(*per_joule), unit.per_joule) : ""};
    if (judged.price && measured.skipped.empty())
      row.emplace_back(unit.is_time() ? "" : figure_text(measured.value / *judged.price));
    row[0] = measured.test;
    row.emplace_back(std::string(to_string(result.verdict)), tone_of(result.verdict));
    row.emplace_back(remarks_on(result), Tone::faint);
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::string value_near(const Sweep* sweep, double x, std::string_view unit) {
  if (sweep == nullptr) return "";
  const SweepPoint* point =
      first_where(sweep->points, [&](const SweepPoint& p) { return p.x >= x; });
  return fmt::format("{} {}", figure_text((point != nullptr ? *point : sweep->points.back()).value),
                     unit);
}

std::string range_of(const Sweep* sweep) {
  if (sweep == nullptr) return "";
  const auto values = map_to(sweep->points, &SweepPoint::value);
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return fmt::format("{} to {} GB/s", figure_text(*least), figure_text(*most));
}

// The curves in brief, with a column for each run.
Table sweeps_table(const std::vector<JudgedRun>& runs) {
  Table table{.columns = {{""}}};
  for (const JudgedRun& judged : runs)
    table.columns.push_back({runs.size() > 1 ? judged.label : ""});
  const auto add_row = [&](const char* title, const auto& text_of) {
    std::vector<Cell> row{title};
    append(row, map_to(runs, text_of));
    if (std::any_of(row.begin() + 1, row.end(), [](const Cell& c) { return !c.text.empty(); }))
      table.rows.push_back(std::move(row));
  };
  const auto add_level = [&](const char* title, double bytes, double share_of_l2) {
    add_row(title, [&](const JudgedRun& judged) {
      const double x = bytes + share_of_l2 * judged.run.device.l2_bytes;
      return joined(filtered(std::vector{value_near(judged.sweep("cache-bandwidth"), x, "GB/s"),
                                         value_near(judged.sweep("cache-latency"), x, "ns")},
                             [](const std::string& text) { return !text.empty(); }),
                    ", ");
    });
  };
  add_level("L1", 32768, 0);
  add_level("L2", 0, 0.25);
  add_level("DRAM", INFINITY, 0);
  add_row("by stride", [](const JudgedRun& judged) { return range_of(judged.sweep("stride")); });
  add_row("by address", [](const JudgedRun& judged) { return range_of(judged.sweep("address")); });
  add_row("by bank conflicts",
          [](const JudgedRun& judged) { return range_of(judged.sweep("shared-conflicts")); });
  return table;
}

// With `per_dollar`, runs without a price are left out.
Table comparison_table(const std::vector<JudgedRun>& all, bool per_dollar) {
  const auto runs = filtered(all, [&](const JudgedRun& r) { return !per_dollar || r.price; });
  Table table{.title = per_dollar ? "Per dollar" : "", .columns = {{"test"}, {""}}};
  for (const JudgedRun& judged : runs) {
    table.columns.push_back({judged.label, true});
    if (&judged != &runs[0]) table.columns.push_back({"change", true});
  }
  for (const BenchTest& test : bench_tests()) {
    if (!any_of(runs, [&](const JudgedRun& r) { return r.result(test.id); }) ||
        (per_dollar && test.unit.is_time()))
      continue;
    std::vector<Cell> row{std::string(test.id), std::string(test.unit.name)};
    double first = 0;
    for (const JudgedRun& judged : runs) {
      const Judged* result = judged.result(test.id);
      const double value =
          result == nullptr ? 0 : result->measurement.value / (per_dollar ? *judged.price : 1);
      const bool bad = result != nullptr && result->verdict >= BenchVerdict::slow;
      row.emplace_back(value > 0 ? figure_text(value) : "",
                       bad ? tone_of(result->verdict) : Tone::plain);
      if (&judged == &runs[0])
        first = value;
      else
        row.emplace_back(
            first > 0 && value > 0 ? fmt::format("{:+.1f}%", 100 * (value / first - 1)) : "",
            Tone::faint);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::vector<Block> those_with_rows(const std::vector<Table>& tables) {
  std::vector<Block> blocks;
  append(blocks, filtered(tables, [](const Table& table) { return !table.rows.empty(); }));
  return blocks;
}

}  // namespace

std::string figure_text(double value) {
  return value >= 999.95 ? whole(value) : fmt::format("{:#.4g}", value);
}

std::string device_text(const JudgedRun& judged) {
  const BenchDevice& device = judged.run.device;
  if (device.sms == 0) return "It could not be started.";
  return fmt::format(
      "{} ({}), {} SMs at {:.0f} MHz, {}{}; driver {}{}; {} UTC, {:.0f} s", device.name,
      device.arch, device.sms, device.sm_mhz, size_text(device.memory_bytes),
      device.power_limit_watts ? fmt::format(", {:.0f} W", *device.power_limit_watts) : "",
      device.driver, device.from_ptx ? ", kernels from PTX" : "", judged.run.date,
      judged.run.seconds);
}

std::vector<Block> run_in_full(const JudgedRun& judged) {
  return those_with_rows({results_table(judged), sweeps_table({judged})});
}

std::vector<Block> runs_side_by_side(const std::vector<JudgedRun>& runs) {
  return those_with_rows(
      {comparison_table(runs, false), comparison_table(runs, true), sweeps_table(runs)});
}

Table burn_table(const std::vector<JudgedRun>& runs) {
  Table table{.title = "Burn",
              .columns = {{""},
                          {"seconds", true},
                          {"wrong", true},
                          {"MHz", true},
                          {"W", true},
                          {"highest C", true},
                          {"last speed", true},
                          {"throttled by"}}};
  for (const JudgedRun& judged : runs) {
    const auto& burn = judged.run.burn;
    if (burn.empty()) continue;
    std::optional<double> hottest;
    uint64_t reasons = 0;
    double best = 0;
    for (const BurnSample& sample : burn) {
      hottest = std::max(hottest, sample.conditions.celsius);
      reasons |= sample.conditions.throttle.value_or(0);
      best = std::max(best, sample.rounds_per_second);
    }
    const Conditions usual = typical_conditions(map_to(burn, &BurnSample::conditions));
    const size_t wrong =
        filtered(burn, [](const BurnSample& s) { return !s.wrong.empty(); }).size();
    table.rows.push_back(
        {judged.label,
         whole_or_blank(burn.back().seconds),
         {fmt::format("{} of {}", wrong, burn.size()), wrong > 0 ? Tone::bad : Tone::good},
         whole_or_blank(usual.sm_mhz),
         whole_or_blank(usual.watts),
         whole_or_blank(hottest),
         best > 0 ? fmt::format("{:.0f}% of best", 100 * burn.back().rounds_per_second / best) : "",
         joined(throttle::names(reasons & ~throttle::harmless), ", ")});
  }
  return table;
}

}  // namespace cuvet
