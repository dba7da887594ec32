#include "telemetry/gpu_log.h"

#include <cmath>

#include "base/lists.h"
#include "base/text.h"
#include "telemetry/log.h"
#include "text/cells.h"
#include "text/key_lists.h"

namespace cuvet::summary {
namespace {

constexpr size_t most_gpus = 256;
constexpr double day = 86400;

// A logger that was stopped and started again leaves a step far longer than its others.
void note_step(GpuLog::Gpu& gpu, double step) {
  if (step < 0) return gpu.usage.interrupt();
  const double usual = gpu.usage.seconds / static_cast<double>(std::max<uint64_t>(gpu.steps, 1));
  if (usual > 0 && step > std::max(20 * usual, 30.0)) {
    ++gpu.gaps;
    return gpu.usage.interrupt();
  }
  ++gpu.steps;
  if (step < usual / 5) ++gpu.bursts;
}

// A log that went through another program may have its numbers as text.
struct LogLayout {
  static void read(const Json& json, std::string_view key, double& value) {
    value = (json.is_string() ? read_number(json.text(), '.') : json.number()).value_or(NAN);
    key_lists::expect(std::abs(value) < 1e30, key, "a number");
  }
};

std::optional<double> number_in(const Json& line, std::string_view key) {
  return key_lists::field<std::optional<double>, LogLayout>(line, key);
}

watch::Sample sample_in(const Json& line) {
  watch::Sample sample{.gpu = {"", line["name"].text(), line["uuid"].text()},
                       .time = read_time(line["time"].text()),
                       .failure = line["failure"].text()};
  if (!sample.time) throw Error("its 'time' is not a time");
  if (const auto index = number_in(line, "gpu")) sample.gpu.index = fmt::to_string(*index);
  for (size_t i = 0; i < watch::reading_keys.size(); ++i)
    sample.value[i] = number_in(line, watch::reading_keys[i]);
  if (const auto mask = number_in(line, "throttle_reasons"); mask && *mask >= 0 && *mask < 1e18)
    sample.reasons = static_cast<uint64_t>(*mask);
  if (const Json& xids = line["xids"]; !xids.is_null()) {
    auto& codes = sample.xids.emplace();
    for (const Json& xid : xids.items())
      if (const auto code = xid.unsigned_number(); code && *code <= highest_xid)
        codes.push_back(*code);
  }
  return sample;
}

}  // namespace

void GpuLog::add(watch::Sample& sample) {
  const watch::Identity& id = sample.gpu;
  const std::string& key = !id.index.empty()         ? id.index
                           : !id.uuid.empty()        ? id.uuid
                           : !id.pci_address.empty() ? id.pci_address
                                                     : id.name;
  names_gpus_ &= &key != &id.name;
  const size_t place = places_.try_emplace(key, gpus_.size()).first->second;
  if (place == most_gpus) throw Error("it has over {} GPUs", most_gpus);
  if (place == gpus_.size()) gpus_.emplace_back();
  if (id.index.empty()) sample.gpu.index = std::to_string(place);

  Gpu& gpu = gpus_[place];
  if (!sample.time && interval_) sample.time = gpu.latest.value_or(0) + *interval_ - gpu.days;
  if (sample.time) {
    if (gpu.latest && *sample.time < day && *sample.time + gpu.days < *gpu.latest - day / 2)
      gpu.days += day;
    *sample.time += gpu.days;
    if (gpu.latest) note_step(gpu, *sample.time - *gpu.latest);
    gpu.latest = sample.time;
  }
  gpu.usage.add(sample);
}

void require_log_version(double version) {
  if (version != watch::log_version)
    throw Error("it is a log of version {}, and this cuvet reads version {}", version,
                watch::log_version);
}

void read_watch_lines(TextStream& text, Flaws& flaws, GpuLog& log) {
  while (const auto raw = text.line()) {
    if (trim(*raw).empty() || raw->starts_with("```")) continue;
    std::optional<double> version;
    watch::Sample sample;
    try {
      const Json line = Json::parse(*raw);
      version = number_in(line, watch::log_mark);
      if (!version) throw Error("it is not a sample of `cuvet watch`");
      if (version == watch::log_version) sample = sample_in(line);
    } catch (const Error& error) {
      flaws.add(text.line_number(), error.what());
      continue;
    }
    require_log_version(*version);
    log.add(sample);
  }
}

}  // namespace cuvet::summary
