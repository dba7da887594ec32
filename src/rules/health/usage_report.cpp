#include "rules/health/usage_report.h"

#include "base/lists.h"
#include "base/text.h"
#include "report/figures.h"
#include "text/json.h"

namespace cuvet::watch {
namespace {

Table overview_table(const std::vector<UsageRow>& rows) {
  using enum Reading;
  Table table{.columns = {{"log"},
                          {"GPU"},
                          {""},
                          {"time", true},
                          {"energy", true},
                          {"power", true},
                          {"peak", true},
                          {"busy", true},
                          {"peak memory", true},
                          {"SM clock", true},
                          {"hottest", true},
                          {"slowed", true}}};
  for (const auto& [source, usage] : rows)
    table.rows.push_back(
        {source, usage->gpu.index, replace_all(usage->gpu.name, "NVIDIA ", ""),
         usage->seconds > 0 ? duration_text(usage->seconds) : "", figure(usage->joules, "J"),
         whole(usage->mean_watts(), "W"), whole(usage->peak_watts(), "W"),
         whole(usage->spread(busy_percent).mean(), "%"),
         whole(usage->spread(memory_used_mib).peak(), "MiB"),
         whole(usage->spread(sm_clock_mhz).mean(), "MHz"),
         whole(usage->spread(celsius).peak(), "C"), share_text(usage->share(usage->slowed))});
  return without_empty_columns(std::move(table));
}

Table held_table(const std::vector<UsageRow>& rows) {
  Table table{"Clocks held down", {{"log"}, {"GPU"}, {"by"}, {"time", true}, {"share", true}}};
  for (const auto& [source, usage] : rows) {
    for (size_t i = 0; i < usage->held_by.size(); ++i) {
      const Spell& spell = usage->held_by[i];
      if (spell.samples == 0 || (throttle::reasons[i].bit & throttle::harmless) != 0) continue;
      table.rows.push_back({source, usage->gpu.index, std::string(throttle::reasons[i].text),
                            spell.seconds > 0 ? duration_text(spell.seconds) : "",
                            share_text(usage->share(spell))});
    }
  }
  return without_empty_columns(std::move(table));
}

}  // namespace

std::vector<Block> usage_tables(const std::vector<UsageRow>& rows) {
  std::vector<Block> blocks{overview_table(rows)};
  if (Table held = held_table(rows); !held.rows.empty()) blocks.emplace_back(std::move(held));
  return blocks;
}

std::optional<Plot> usage_plot(const std::vector<UsageRow>& rows, Reading reading) {
  constexpr std::array<std::pair<const char*, const char*>, charted.size()> titles{
      {{"SM clock", "clock (MHz)"},
       {"Power", "power (W)"},
       {"Temperature", "temperature (C)"},
       {"Utilisation", "busy (%)"},
       {"Memory in use", "memory (MiB)"}}};
  const size_t place = std::find(charted.begin(), charted.end(), reading) - charted.begin();
  const bool timed = any_of(rows, [](const UsageRow& row) { return row.usage->seconds > 0; });
  Plot plot{titles.at(place).first, {timed ? "time (s)" : "sample"}, {titles.at(place).second}};
  for (const auto& [source, usage] : rows) {
    std::vector<Point> points = usage->trends[place].means();
    if (points.size() < 2 || timed != (usage->seconds > 0)) continue;
    plot.series.push_back(
        {std::string(trim(fmt::format("{} GPU {}", source, usage->gpu.index))), std::move(points)});
  }
  return plot.series.empty() ? std::nullopt : std::optional(std::move(plot));
}

Json usage_json(const Usage& usage) {
  Json json{{"gpu", usage.gpu.index}, {"samples", usage.samples}};
  const auto put = [&](const char* key, std::optional<double> value) {
    if (value) json[key] = *value;
  };
  if (!usage.gpu.name.empty()) json["name"] = usage.gpu.name;
  if (!usage.gpu.uuid.empty()) json["uuid"] = usage.gpu.uuid;
  if (usage.seconds > 0) json["seconds"] = usage.seconds;
  put("joules", usage.joules);
  if (usage.joules) json["joules_from"] = usage.all_counted ? "counter" : "power";
  put("mean_watts", usage.mean_watts());
  put("peak_watts", usage.peak_watts());
  put("peak_memory_mib", usage.spread(Reading::memory_used_mib).peak());
  put("throttled_share", usage.share(usage.slowed));
  if (usage.reasons_known.seconds > 0) json["throttled_seconds"] = usage.slowed.seconds;
  for (size_t i = 0; i < usage.held_by.size(); ++i)
    if (const auto share = usage.share(usage.held_by[i]); share > 0)
      json["throttle_shares"][throttle::reasons[i].id] = or_null(share);
  for (const auto& [xid, count] : usage.xids)
    json["xids"].push_back({{"xid", xid}, {"count", count}});
  Json& readings = json["readings"] = Json::object();
  for (size_t i = 0; i < reading_keys.size(); ++i)
    if (const Spread& spread = usage.spread[i]; spread.count > 0)
      readings[reading_keys[i]] = {
          {"min", spread.least}, {"mean", or_null(spread.mean())}, {"max", spread.most}};
  return json;
}

}  // namespace cuvet::watch
