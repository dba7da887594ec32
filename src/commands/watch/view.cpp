#include "commands/watch/view.h"

#include <fmt/chrono.h>

#include <cmath>

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "report/figures.h"

namespace cuvet::watch {
namespace {

constexpr size_t history_length = 32;

std::string part_of(const Sample& sample, Reading part, Reading all, std::string_view unit) {
  if (!sample.value(part) || !sample.value(all)) return whole(sample.value(part), unit);
  return fmt::format("{}/{}", whole(sample.value(part)), whole(sample.value(all), unit));
}

Cell reasons_cell(const Sample& sample) {
  if (!sample.failure.empty()) return {sample.failure, Tone::bad};
  if (!sample.reasons) return {};
  const uint64_t reasons = *sample.reasons & ~throttle::harmless;
  if (reasons == 0) return {"nothing", Tone::faint};
  return {joined(throttle::names(reasons), ", "),
          (reasons & (throttle::thermal | throttle::hardware)) != 0 ? Tone::bad : Tone::caution};
}

Table load_table(const Samples& samples) {
  using enum Reading;
  Table table{.columns = {{"GPU"},
                          {""},
                          {"busy", true},
                          {"memory", true},
                          {"power", true},
                          {"temp", true},
                          {"fan", true}}};
  for (const Sample& sample : samples)
    table.rows.push_back({sample.gpu.index, replace_all(sample.gpu.name, "NVIDIA ", ""),
                          whole(sample.value(busy_percent), "%"),
                          part_of(sample, memory_used_mib, memory_total_mib, "MiB"),
                          part_of(sample, power_watts, power_limit_watts, "W"),
                          whole(sample.value(celsius), "C"),
                          whole(sample.value(fan_percent), "%")});
  return table;
}

Table clock_table(const Samples& samples) {
  using enum Reading;
  Table table{.columns = {{"GPU"},
                          {"SM clock", true},
                          {"memory clock", true},
                          {"memory busy", true},
                          {"memory temp", true},
                          {"slowed by"}}};
  for (const Sample& sample : samples)
    table.rows.push_back({sample.gpu.index, part_of(sample, sm_clock_mhz, max_sm_clock_mhz, "MHz"),
                          whole(sample.value(memory_clock_mhz), "MHz"),
                          whole(sample.value(memory_busy_percent), "%"),
                          whole(sample.value(memory_celsius), "C"), reasons_cell(sample)});
  return table;
}

std::string link_text(const Sample& sample, Reading generation, Reading lanes) {
  if (!sample.value(generation) || !sample.value(lanes)) return "";
  return fmt::format("gen {} x{}", whole(sample.value(generation)), whole(sample.value(lanes)));
}

std::string rate_text(std::optional<double> bytes) {
  return bytes ? size_text(static_cast<uint64_t>(*bytes)) + "/s" : "";
}

Table link_table(const Samples& samples, const std::vector<Usage>& so_far) {
  using enum Reading;
  Table table{.columns = {{"GPU"},
                          {"PCIe"},
                          {"at best"},
                          {"in", true},
                          {"out", true},
                          {"ECC fixed", true},
                          {"unfixed", true},
                          {"Xids"}}};
  for (size_t i = 0; i < samples.size(); ++i) {
    const Sample& sample = samples[i];
    const auto xids = map_to(so_far[i].xids, [](const auto& x) { return std::to_string(x.first); });
    const auto unfixed = sample.value(uncorrected_ecc_errors);
    table.rows.push_back({sample.gpu.index, link_text(sample, pcie_generation, pcie_lanes),
                          link_text(sample, max_pcie_generation, max_pcie_lanes),
                          rate_text(sample.value(pcie_received_bytes_per_s)),
                          rate_text(sample.value(pcie_sent_bytes_per_s)),
                          whole(sample.value(corrected_ecc_errors)),
                          Cell(whole(unfixed), unfixed > 0 ? Tone::bad : Tone::plain),
                          xids.empty() ? Cell(sample.xids ? "none" : "", Tone::faint)
                                       : Cell(joined(xids, " "), Tone::bad)});
  }
  return table;
}

Table process_table(const Samples& samples) {
  Table table{.columns = {{"GPU"}, {"process", true}, {"name"}, {"kind"}, {"memory", true}}};
  for (const Sample& sample : samples) {
    std::vector<Process> processes = sample.processes.value_or(std::vector<Process>());
    sort_by(processes, [](const Process& process) { return -process.memory_mib.value_or(0); });
    for (const Process& process : processes)
      table.rows.push_back({sample.gpu.index, std::to_string(process.pid), process.name,
                            process.graphics ? "graphics" : "compute",
                            whole(process.memory_mib, "MiB")});
  }
  return table;
}

std::string_view spark(std::optional<double> value, std::optional<double> most) {
  constexpr std::string_view levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (!value || !most || *most <= 0) return " ";
  return levels[std::lround(std::clamp(*value / *most, 0.0, 1.0) * 7)];
}

}  // namespace

void View::add(const Samples& samples) {
  recent_.push_back(samples);
  if (recent_.size() > history_length) recent_.pop_front();
}

Table View::history_table() const {
  using enum Reading;
  Table table{.columns = {{"GPU"}, {"busy lately"}, {"power lately"}}};
  for (size_t i = 0; recent_.size() > 1 && i < recent_.back().size(); ++i) {
    std::string busy;
    std::string power;
    for (const Samples& samples : recent_) {
      busy += spark(samples[i].value(busy_percent), 100);
      power += spark(samples[i].value(power_watts), samples[i].value(power_limit_watts));
    }
    busy.append(history_length - recent_.size(), ' ');
    table.rows.push_back({recent_.back()[i].gpu.index, Cell(busy, Tone::good), power});
  }
  return table;
}

std::vector<Block> View::blocks(std::string_view driver_version,
                                const std::vector<Usage>& so_far) const {
  const Samples& now = recent_.back();
  const auto time = static_cast<time_t>(now[0].time.value_or(0));
  std::vector<Block> blocks{
      Paragraph{.text = fmt::format("{:%F %T}, driver {}", fmt::localtime(time), driver_version)}};
  for (const Table& table : {load_table(now), clock_table(now), link_table(now, so_far),
                             process_table(now), history_table()})
    if (Table shown = without_empty_columns(table); shown.columns.size() > 1)
      blocks.emplace_back(std::move(shown));
  return blocks;
}

std::string as_full_screen(std::string_view text, size_t rows) {
  std::string screen = "\x1b[H\x1b[?7l";  // Go home, and cut long lines.
  for (size_t row = 1; !text.empty() && row != rows; ++row) {
    const size_t end = std::min(text.find('\n'), text.size() - 1);
    screen.append("\x1b[K").append(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
  }
  return screen + "\x1b[J\x1b[?7h";
}

}  // namespace cuvet::watch
