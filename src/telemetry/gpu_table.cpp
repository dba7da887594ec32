// Three tables with a row for each GPU and moment: `nvidia-smi --query-gpu`, whose columns the user
// chose, `nvidia-smi dmon`, and the CSV of `cuvet watch`.

#include "base/lists.h"
#include "base/text.h"
#include "telemetry/gpu_log.h"
#include "telemetry/log.h"
#include "text/cells.h"

namespace cuvet::summary {
namespace {

using watch::Reading;

struct Gauge {
  std::string_view name;
  Reading reading;
  std::string_view unit;
  double scale = 1;
};

// Where several give one reading, the first that is there counts.
constexpr Gauge query_gauges[] = {
    {"utilization.gpu", Reading::busy_percent, "%"},
    {"utilization.memory", Reading::memory_busy_percent, "%"},
    {"memory.used", Reading::memory_used_mib, "MiB"},
    {"memory.free", Reading::memory_free_mib, "MiB"},
    {"memory.total", Reading::memory_total_mib, "MiB"},
    {"power.draw", Reading::power_watts, "W"},
    {"power.draw.average", Reading::power_watts, "W"},
    {"power.draw.instant", Reading::instant_power_watts, "W"},
    {"enforced.power.limit", Reading::power_limit_watts, "W"},
    {"power.limit", Reading::power_limit_watts, "W"},
    {"clocks.current.sm", Reading::sm_clock_mhz, "MHz"},
    {"clocks.sm", Reading::sm_clock_mhz, "MHz"},
    {"clocks.current.graphics", Reading::sm_clock_mhz, "MHz"},
    {"clocks.gr", Reading::sm_clock_mhz, "MHz"},
    {"clocks.max.sm", Reading::max_sm_clock_mhz, "MHz"},
    {"clocks.current.memory", Reading::memory_clock_mhz, "MHz"},
    {"clocks.mem", Reading::memory_clock_mhz, "MHz"},
    {"temperature.gpu", Reading::celsius, "C"},
    {"temperature.memory", Reading::memory_celsius, "C"},
    {"fan.speed", Reading::fan_percent, "%"},
    {"pcie.link.gen.current", Reading::pcie_generation},
    {"pcie.link.gen.gpucurrent", Reading::pcie_generation},
    {"pcie.link.gen.max", Reading::max_pcie_generation},
    {"pcie.link.width.current", Reading::pcie_lanes},
    {"pcie.link.width.max", Reading::max_pcie_lanes},
    {"ecc.errors.corrected.volatile.total", Reading::corrected_ecc_errors},
    {"ecc.errors.uncorrected.volatile.total", Reading::uncorrected_ecc_errors}};

constexpr Gauge dmon_gauges[] = {{"pwr", Reading::power_watts},
                                 {"gtemp", Reading::celsius},
                                 {"temp", Reading::celsius},
                                 {"mtemp", Reading::memory_celsius},
                                 {"sm", Reading::busy_percent},
                                 {"mem", Reading::memory_busy_percent},
                                 {"mclk", Reading::memory_clock_mhz},
                                 {"pclk", Reading::sm_clock_mhz},
                                 {"fb", Reading::memory_used_mib},
                                 {"sbecc", Reading::corrected_ecc_errors},
                                 {"dbecc", Reading::uncorrected_ecc_errors},
                                 {"pci", Reading::pcie_replays},
                                 {"rxpci", Reading::pcie_received_bytes_per_s, "", 1e6},
                                 {"txpci", Reading::pcie_sent_bytes_per_s, "", 1e6}};

std::vector<Gauge> watch_gauges() {
  std::vector<Gauge> gauges;
  gauges.reserve(watch::reading_keys.size());
  for (const std::string_view key : watch::reading_keys)
    gauges.push_back(
        {key, static_cast<Reading>(gauges.size()), key.ends_with("percent") ? "%" : ""});
  return gauges;
}

template <class Gauges>
bool has_gauge(const Header& header, const Gauges& gauges) {
  return any_of(gauges, [&](const Gauge& gauge) { return header.has({plain_name(gauge.name)}); });
}

Place reason_column(const Header& header, std::string_view reason) {
  const std::string id = plain_name(reason);
  return header.find({"clockseventreasons" + id, "clocksthrottlereasons" + id});
}

class GpuTableReader {
 public:
  explicit GpuTableReader(Rows& rows) : rows_(rows) {
    if (is_watch_csv(header_))
      find_gauges(watch_gauges());
    else if (is_dmon(header_))
      find_gauges(dmon_gauges);
    else
      find_gauges(query_gauges);
    for (const throttle::Reason& reason : throttle::reasons)
      if (const Place place = reason_column(header_, reason.id); place != nowhere)
        flags_.emplace_back(place, reason.bit);
    rows_.expect_numbers(map_to(gauges_, [](const auto& gauge) { return gauge.first; }));
  }

  void read(GpuLog& log) {
    Place last = 0;
    for (const auto& [place, gauge] : gauges_) last = std::max(last, place);
    while (rows_.next(last)) {
      if (rows_.is_units()) continue;
      if (const auto version = rows_.number(version_)) require_log_version(*version);
      if (!read_identity()) continue;
      read_time_of_row();
      read_gauges();
      read_reasons();
      log.add(sample_);
    }
  }

 private:
  template <class Gauges>
  void find_gauges(const Gauges& known) {
    for (const Gauge& gauge : known) {
      const Place place = header_.find({plain_name(gauge.name)});
      const auto same = [&](const auto& other) { return other.second.reading == gauge.reading; };
      if (place != nowhere && !any_of(gauges_, same)) gauges_.emplace_back(place, gauge);
    }
  }

  bool read_identity() {
    const auto known = [&](Place place) {
      return means_absent(rows_.text(place)) ? "" : rows_.text(place);
    };
    const auto index = read_number(rows_.text(index_), '.');
    if (!index && !known(index_).empty()) {
      rows_.flaw_in(index_, "a GPU's index");
      return false;
    }
    sample_.gpu.index = index ? fmt::to_string(*index) : "";
    sample_.gpu.name = known(name_);
    sample_.gpu.uuid = known(uuid_);
    sample_.gpu.pci_address = known(address_);
    return true;
  }

  void read_time_of_row() {
    sample_.time.reset();
    if (time_ == nowhere) return;
    sample_.time = date_ == nowhere
                       ? read_time(rows_.text(time_))
                       : read_time(fmt::format("{} {}", rows_.text(date_), rows_.text(time_)));
    if (!sample_.time) rows_.flaw_in(time_, "a time such as 2025/01/31 20:15:00");
  }

  void read_gauges() {
    sample_.failure = rows_.text(failure_);
    for (const auto& [place, gauge] : gauges_) {
      auto& value = sample_.value(gauge.reading) = rows_.number(place, gauge.unit);
      if (value) *value *= gauge.scale;
      const std::string_view cell = rows_.text(place);
      if (cell == "[GPU is lost]" || cell == "[GPU requires reset]")
        sample_.failure = cell.substr(1, cell.size() - 2);
    }
    auto& xids = sample_.xids.emplace();
    for (const std::string_view word : split(rows_.text(xids_), " "))
      if (const auto xid = read_number(word, '.'); xid && *xid >= 0 && *xid <= highest_xid)
        xids.push_back(static_cast<unsigned>(*xid));
  }

  void read_reasons() {
    auto& reasons = sample_.reasons = std::nullopt;
    if (std::string_view hex = rows_.text(mask_); consume(hex, "0x"))
      reasons = parse_number<uint64_t>(hex, 16);
    else if (const auto mask = rows_.number(mask_); mask && *mask >= 0 && *mask < 1e18)
      reasons = static_cast<uint64_t>(*mask);
    for (const auto& [place, bit] : flags_) {
      const std::string_view cell = rows_.text(place);
      if (!means_absent(cell)) reasons = reasons.value_or(0) | ((cell[0] | 0x20) == 'a' ? bit : 0);
    }
    // dmon gives the percentage of the interval that was power capped, and a flag for heat.
    if (const auto capped = rows_.number(capped_))
      reasons = reasons.value_or(0) | (*capped >= 50 ? throttle::power_cap : 0);
    if (const auto hot = rows_.number(hot_))
      reasons = reasons.value_or(0) | (*hot > 0 ? throttle::software_thermal : 0);
  }

  Rows& rows_;
  const Header& header_ = rows_.header();
  const Place version_ = header_.find({plain_name(watch::log_mark)});
  const Place index_ = header_.find({"index", "gpu"});
  const Place name_ = header_.find({"name", "gpuname"});
  const Place uuid_ = header_.find({"uuid", "gpuuuid"});
  const Place address_ = header_.find({"pcibusid", "gpubusid", "serial"});
  const Place date_ = header_.find({"date"});
  const Place time_ = header_.find({"timestamp", "time"});
  const Place mask_ = std::min(reason_column(header_, "active"), header_.find({"throttlereasons"}));
  const Place capped_ = header_.find({"pviol"});
  const Place hot_ = header_.find({"tviol"});
  const Place xids_ = header_.find({"xids"});
  const Place failure_ = header_.find({"failure"});
  std::vector<std::pair<Place, Gauge>> gauges_;
  std::vector<std::pair<Place, uint64_t>> flags_;
  watch::Sample sample_;
};

}  // namespace

bool is_watch_csv(const Header& header) {
  return header.has({plain_name(watch::log_mark)}) && header.names.size() > 2;
}

bool is_smi_query(const Header& header) { return has_gauge(header, query_gauges); }

bool is_dmon(const Header& header) {
  return header.has({"gpu"}) && !header.has({"pid"}) && has_gauge(header, dmon_gauges) &&
         header.has({"pwr", "sm", "pclk", "fb", "sbecc", "rxpci"});
}

void read_gpu_table(Rows& rows, GpuLog& log) { GpuTableReader(rows).read(log); }

}  // namespace cuvet::summary
