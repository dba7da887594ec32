#include "host/text/smi_table.h"

#include "base/lists.h"
#include "base/prose.h"
#include "base/text.h"
#include "base/version.h"

namespace cuvet::host {
namespace {

constexpr size_t most_stray_lines = 4;

using SmiRow = std::map<std::string, std::string, std::less<>>;

// "clocks_event_reasons.x" for "clocks_throttle_reasons.x [unit]".
std::string column_key(std::string_view title) {
  return replace_all(lower_case(trim(title.substr(0, title.find('[')))), "throttle", "event");
}

// In a JSON log the row is the string that has the most commas. Any other line is all row.
std::string_view row_text(std::string_view line) {
  const auto commas = [](std::string_view part) {
    return std::count(part.begin(), part.end(), ',');
  };
  std::string_view row;
  for (const std::string_view part : split(line, "\""))
    if (commas(part) >= commas(row) && !trim(part).starts_with(',')) row = part;
  return row;
}

// The first cell may still carry a logger's prefix.
std::string last_word(std::string_view cell) {
  auto words = split(cell, " \t\f");
  std::erase(words, "%");
  if (words.size() > 1 && lower_case(words[words.size() - 2]) == "not") return "no";
  return words.empty() ? "" : lower_case(words.back());
}

void add_row_clues(const SmiRow& row, size_t index, std::vector<Clue>& clues) {
  const auto cell = [&](std::string_view key) {
    const std::string* text = lookup(row, key);
    return text != nullptr ? *text : "";
  };
  const auto number = [&](std::string_view key) { return parse_number<int>(cell(key)); };
  const std::string address = cell("pci.bus_id") + cell("gpu_bus_id");
  const std::string gpu = contains(address, ":")
                              ? pci_address(address)
                              : fmt::format("#{}", number("index").value_or(index));
  const auto add = [&](Sign sign, const std::vector<std::string>& keys) {
    const auto pair = [&](const std::string& key) { return key + " " + cell(key); };
    clues.push_back({sign, gpu, cell(keys[0]), keys.size() > 1 ? cell(keys[1]) : "",
                     joined(map_to(keys, pair), ", ")});
  };

  // Idle rows are left out, so that in a series over time the last busy one speaks for the link.
  if (number("utilization.gpu") != 0) {
    if (number("utilization.gpu")) add(Sign::utilization, {"utilization.gpu"});
    for (const char* now : {"pcie.link.gen.current", "pcie.link.gen.gpucurrent"})
      if (number(now) && number("pcie.link.gen.max"))
        add(Sign::link_generation, {now, "pcie.link.gen.max"});
    if (number("pcie.link.width.current") && number("pcie.link.width.max"))
      add(Sign::link_width, {"pcie.link.width.current", "pcie.link.width.max"});
  }
  if (number("temperature.gpu")) add(Sign::temperature, {"temperature.gpu"});
  if (Version::parse(cell("driver_version"))) {
    add(Sign::driver_version, {"driver_version"});
    clues.push_back({.sign = Sign::gpu_works, .text = clues.back().text});
  }
  constexpr std::pair<const char*, Sign> alarms[] = {
      {"clocks_event_reasons.hw_thermal_slowdown", Sign::thermal_slowdown},
      {"clocks_event_reasons.sw_thermal_slowdown", Sign::thermal_slowdown},
      {"clocks_event_reasons.hw_power_brake_slowdown", Sign::power_brake},
      {"ecc.errors.uncorrected.volatile.total", Sign::ecc_errors},
      {"remapped_rows.failure", Sign::remap_failed}};
  for (const auto& [key, sign] : alarms)
    if (cell(key) == "active" || cell(key) == "yes" || number(key) > 0) add(sign, {key});
}

}  // namespace

std::vector<Clue> read_smi_table(std::string_view columns, std::string_view lines) {
  const std::vector<std::string> keys = map_to(split(columns, ","), column_key);
  std::vector<Clue> clues;
  size_t rows = 0;
  size_t strays = 0;
  for (std::string_view line : split(lines, "\n")) {
    line = row_text(line);
    const auto cells = split(line, ",");
    if (keys.empty() || contains(line, "$ ") || strays > most_stray_lines) break;
    if (cells.size() < keys.size() || contains(line, keys.back()) || line.empty()) {
      ++strays;
      continue;
    }
    strays = 0;
    SmiRow row;
    for (size_t i = 0; i < keys.size(); ++i)
      row[keys[i]] = last_word(cells[cells.size() - keys.size() + i]);
    add_row_clues(row, rows++, clues);
  }
  return clues;
}

}  // namespace cuvet::host
