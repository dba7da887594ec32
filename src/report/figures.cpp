#include "report/figures.h"

#include <fmt/format.h>

#include <cmath>

#include "base/lists.h"
#include "base/prose.h"

namespace cuvet {
namespace {

std::string with_unit(std::string_view number, std::string_view unit) {
  return fmt::format("{}{}{}", number, unit.empty() || unit == "%" ? "" : " ", unit);
}

}  // namespace

std::string whole(std::optional<double> value, std::string_view unit) {
  if (!value) return "";
  const double size = std::round(std::abs(*value));
  if (!(size < 1e18)) return with_unit(fmt::format("{:.3g}", *value), unit);
  return with_unit((*value <= -0.5 ? "-" : "") + with_commas(static_cast<uint64_t>(size)), unit);
}

std::string figure(std::optional<double> value, std::string_view unit) {
  if (!value || *value == 0 || !(std::abs(*value) < 99.95)) return whole(value, unit);
  const int decimals = std::min(9, 2 - static_cast<int>(std::floor(std::log10(std::abs(*value)))));
  return with_unit(fmt::format("{:.{}f}", *value, decimals), unit);
}

std::string share_text(std::optional<double> share) {
  if (share > 0 && share < 0.005) return "<1%";
  return whole(share ? std::optional(*share * 100) : std::nullopt, "%");
}

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 1e-3) return figure(seconds * 1e6, "us");
  if (seconds > 0 && seconds < 1) return figure(seconds * 1e3, "ms");
  if (seconds < 1000) return figure(seconds, "s");
  const double minutes = std::round(seconds / 60);
  if (minutes < 60) return figure(seconds / 60, "min");
  return fmt::format("{} {:02.0f} min", whole(std::floor(minutes / 60), "h"),
                     std::fmod(minutes, 60));
}

Table without_empty_columns(Table table) {
  for (auto column = static_cast<ptrdiff_t>(table.columns.size()); column-- > 0;) {
    if (any_of(table.rows, [&](const auto& row) { return !row[column].text.empty(); })) continue;
    table.columns.erase(table.columns.begin() + column);
    for (auto& row : table.rows) row.erase(row.begin() + column);
  }
  return table;
}

}  // namespace cuvet
