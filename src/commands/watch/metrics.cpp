#include "commands/watch/metrics.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "base/encoding.h"
#include "base/lists.h"
#include "base/text.h"

namespace cuvet::watch {
namespace {

struct Metric {
  Reading reading;
  std::string_view name;
  std::string_view type;
  std::string_view help;
  double scale = 1;
};

// dcgm-exporter's counters do not end in _total, which promtool asks of a counter. They are left
// untyped, which makes no difference to a query. It also refuses a name that ends in _COUNTER.
constexpr Metric reading_metrics[] = {
    {Reading::busy_percent, "DCGM_FI_DEV_GPU_UTIL", "gauge",
     "Percent of the time in which a kernel ran."},
    {Reading::memory_busy_percent, "DCGM_FI_DEV_MEM_COPY_UTIL", "gauge",
     "Percent of the time in which memory was read or written."},
    {Reading::memory_used_mib, "DCGM_FI_DEV_FB_USED", "gauge", "MiB of memory in use."},
    {Reading::memory_free_mib, "DCGM_FI_DEV_FB_FREE", "gauge", "MiB of memory free."},
    {Reading::memory_total_mib, "DCGM_FI_DEV_FB_TOTAL", "gauge", "MiB of memory in all."},
    {Reading::power_watts, "DCGM_FI_DEV_POWER_USAGE", "gauge", "Watts drawn."},
    {Reading::instant_power_watts, "DCGM_FI_DEV_POWER_USAGE_INSTANT", "gauge",
     "Watts drawn, without averaging."},
    {Reading::power_limit_watts, "DCGM_FI_DEV_ENFORCED_POWER_LIMIT", "gauge", "Watts allowed."},
    {Reading::energy_joules, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "untyped",
     "Millijoules used since the driver loaded.", 1000},
    {Reading::sm_clock_mhz, "DCGM_FI_DEV_SM_CLOCK", "gauge", "MHz of the SMs."},
    {Reading::max_sm_clock_mhz, "DCGM_FI_DEV_MAX_SM_CLOCK", "gauge", "MHz of the SMs at most."},
    {Reading::memory_clock_mhz, "DCGM_FI_DEV_MEM_CLOCK", "gauge", "MHz of the memory."},
    {Reading::celsius, "DCGM_FI_DEV_GPU_TEMP", "gauge", "Degrees Celsius of the chip."},
    {Reading::memory_celsius, "DCGM_FI_DEV_MEMORY_TEMP", "gauge", "Degrees Celsius of the memory."},
    {Reading::fan_percent, "DCGM_FI_DEV_FAN_SPEED", "gauge", "Percent of the fan's full speed."},
    {Reading::pcie_generation, "DCGM_FI_DEV_PCIE_LINK_GEN", "gauge", "PCIe generation in use."},
    {Reading::max_pcie_generation, "DCGM_FI_DEV_PCIE_MAX_LINK_GEN", "gauge",
     "PCIe generation at most."},
    {Reading::pcie_lanes, "DCGM_FI_DEV_PCIE_LINK_WIDTH", "gauge", "PCIe lanes in use."},
    {Reading::max_pcie_lanes, "DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH", "gauge", "PCIe lanes at most."},
    {Reading::pcie_sent_bytes_per_s, "cuvet_pcie_sent_bytes_per_second", "gauge",
     "PCIe traffic from the GPU, over 20 ms."},
    {Reading::pcie_received_bytes_per_s, "cuvet_pcie_received_bytes_per_second", "gauge",
     "PCIe traffic to the GPU, over 20 ms."},
    {Reading::pcie_replays, "cuvet_pcie_replays_total", "counter",
     "PCIe packets that were sent again."},
    {Reading::corrected_ecc_errors, "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", "untyped",
     "Memory errors corrected since the driver loaded."},
    {Reading::uncorrected_ecc_errors, "DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", "untyped",
     "Memory errors not corrected since the driver loaded."},
    {Reading::corrected_remapped_rows, "DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", "untyped",
     "Rows retired for errors that were corrected."},
    {Reading::uncorrected_remapped_rows, "DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", "untyped",
     "Rows retired for errors that were not corrected."},
    {Reading::remap_pending, "DCGM_FI_DEV_ROW_REMAP_PENDING", "gauge",
     "1 if a row waits for a reset to be retired."},
    {Reading::remap_failed, "DCGM_FI_DEV_ROW_REMAP_FAILURE", "gauge",
     "1 if a row could not be retired."},
};
static_assert(std::size(reading_metrics) == reading_keys.size());

std::string metric_label(std::string_view name, std::string_view value) {
  return fmt::format("{}=\"{}\"", name,
                     replace_all(replace_all(printable(value), "\\", "\\\\"), "\"", "\\\""));
}

// Writes a metric's heading only if it has a value.
class Exposition {
 public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    heading_ = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  }

  template <class Number>
  void add(const std::string& labels, Number value, std::string_view name = "",
           std::string_view label = "") {
    text_ += std::exchange(heading_, "");
    fmt::format_to(std::back_inserter(text_), "{}{{{}{}}} {}\n", name_, labels,
                   name.empty() ? "" : "," + metric_label(name, label), value);
  }

  std::string text() && { return std::move(text_); }

 private:
  std::string_view name_;
  std::string heading_;
  std::string text_;
};

struct Exposed {
  std::string labels;
  const Sample& sample;
  const Usage& usage;
  unsigned last_xid;
};

void expose_readings(const std::vector<Exposed>& gpus, Exposition& out) {
  for (const Metric& metric : reading_metrics) {
    out.begin(metric.name, metric.type, metric.help);
    for (const Exposed& gpu : gpus)
      if (const auto& value = gpu.sample.value(metric.reading))
        out.add(gpu.labels, metric.scale == 1 ? *value : std::round(*value * metric.scale));
  }
  out.begin("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "gauge", "Mask of what holds down the clocks.");
  for (const Exposed& gpu : gpus)
    if (gpu.sample.reasons) out.add(gpu.labels, *gpu.sample.reasons);
  out.begin("cuvet_processes", "gauge", "Processes that use the GPU.");
  for (const Exposed& gpu : gpus)
    if (gpu.sample.processes) out.add(gpu.labels, gpu.sample.processes->size());
}

void expose_history(const std::vector<Exposed>& gpus, Exposition& out) {
  out.begin("cuvet_throttled_seconds_total", "counter",
            "Time for which a reason held down the clocks.");
  for (const Exposed& gpu : gpus)
    for (size_t i = 0; gpu.usage.reasons_known.samples > 0 && i < throttle::reasons.size(); ++i)
      out.add(gpu.labels, gpu.usage.held_by[i].seconds, "reason", throttle::reasons[i].id);
  out.begin("DCGM_FI_DEV_XID_ERRORS", "gauge", "The last Xid, or 0.");
  for (const Exposed& gpu : gpus)
    if (gpu.sample.xids) out.add(gpu.labels, gpu.last_xid);
  out.begin("cuvet_xids_total", "counter", "Xids since the exporter started.");
  for (const Exposed& gpu : gpus)
    for (const auto& [xid, count] : gpu.usage.xids)
      out.add(gpu.labels, count, "xid", std::to_string(xid));
}

}  // namespace

Metrics::Metrics(double interval) : stale_after_(2 * interval + 15) {
  char name[256] = {};
  ::gethostname(&name[0], sizeof name - 1);
  host_ = name;
}

void Metrics::add(const Samples& samples) {
  const std::lock_guard lock(mutex_);
  latest_ = samples;
  added_ = std::chrono::steady_clock::now();
  usage_.resize(samples.size());
  last_xid_.resize(samples.size());
  for (size_t i = 0; i < samples.size(); ++i) {
    usage_[i].add(samples[i]);
    const Spread& energy = usage_[i].spread(Reading::energy_joules);
    if (energy.count > 0 && samples[i].failure.empty())
      latest_[i].value(Reading::energy_joules) = energy.last;
    if (const auto& xids = samples[i].xids; xids && !xids->empty()) last_xid_[i] = xids->back();
  }
}

std::string Metrics::text(std::string_view driver_version,
                          std::chrono::steady_clock::time_point now) const {
  const std::lock_guard lock(mutex_);
  const bool fresh = now - added_ < stale_after_;
  std::vector<Exposed> gpus;
  for (size_t i = 0; i < latest_.size(); ++i) {
    const Identity& gpu = latest_[i].gpu;
    gpus.push_back(
        {fmt::format("{},{},{},{},{},{},{}", metric_label("gpu", gpu.index),
                     metric_label("UUID", gpu.uuid), metric_label("pci_bus_id", gpu.pci_address),
                     metric_label("device", gpu.node), metric_label("model", gpu.name),
                     metric_label("hostname", host_), metric_label("Hostname", host_)),
         latest_[i], usage_[i], last_xid_[i]});
  }
  Exposition out;
  out.begin("cuvet_info", "gauge", "The versions of cuvet and the driver.");
  out.add(metric_label("version", CUVET_VERSION), 1, "driver", driver_version);
  out.begin("cuvet_gpu_up", "gauge", "1 if the driver answers for the GPU.");
  for (const Exposed& gpu : gpus) out.add(gpu.labels, fresh && gpu.sample.failure.empty() ? 1 : 0);
  if (fresh) expose_readings(gpus, out);
  expose_history(gpus, out);
  return std::move(out).text();
}

}  // namespace cuvet::watch
