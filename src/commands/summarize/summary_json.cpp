#include <cmath>

#include "base/lists.h"
#include "commands/summarize/summarize.h"
#include "rules/health/usage_report.h"
#include "text/json.h"

namespace cuvet::summary {
namespace {

Json frames_json(const Frames& frames) {
  const Distribution& times = frames.times;
  const auto by_time = [&](uint64_t n) {
    return times.count() < n ? Json()
                             : Json(1000 / times.value_at_share_of_sum(1 / static_cast<double>(n)));
  };
  Json json{{"process", frames.process},
            {"pid", or_null(frames.pid)},
            {"column", frames.column},
            {"sampled", frames.sampled_seconds.has_value()},
            {"frames", frames.count},
            {"seconds", frames.seconds()},
            {"average_fps", frames.average_fps()},
            {"rendered_fps", or_null(frames.rendered_fps())},
            {"generated_frames", or_null(frames.generated)},
            {"dropped_frames", or_null(frames.dropped)},
            {"low_1_percent_fps", or_null(frames.low_fps(100))},
            {"low_0_1_percent_fps", or_null(frames.low_fps(1000))},
            {"low_1_percent_of_time_fps", by_time(100)},
            {"low_0_1_percent_of_time_fps", by_time(1000)},
            {"p50_ms", times.quantile(0.5)},
            {"p95_ms", times.quantile(0.95)},
            {"p99_ms", times.quantile(0.99)},
            {"p99_9_ms", times.quantile(0.999)},
            {"max_ms", times.largest()}};
  if (!frames.sampled_seconds) {
    json["stutters"] = frames.stutters;
    json["stutter_time_share"] = frames.stutter_milliseconds / times.sum();
  }
  if (frames.gpu_milliseconds) json["gpu_busy_share"] = *frames.gpu_milliseconds / times.sum();
  return json;
}

Json kernel_json(const KernelRuns& kernel) {
  constexpr const char* keys[] = {"seconds",           "bank_conflicts", "excess_wavefronts",
                                  "shared_wavefronts", "excess_sectors", "spill_requests",
                                  "compute_percent",   "memory_percent", "dram_percent",
                                  "occupancy_percent", "registers",      "waves",
                                  "warp_cycles"};
  static_assert(std::size(keys) == static_cast<size_t>(Metric::count_));
  Json json{{"name", kernel.name},
            {"grid", kernel.grid},
            {"block", kernel.block},
            {"launches", kernel.launches},
            {"bound", kernel.bound().empty() ? Json() : Json(kernel.bound())}};
  for (size_t i = 0; i < std::size(keys); ++i)
    json[keys[i]] = or_null(kernel.get(static_cast<Metric>(i)));
  if (const auto registers = kernel.get(Metric::registers))
    json["registers"] = std::llround(std::min(*registers, 1e9));
  for (size_t i = 0; i < std::size(wait_keys); ++i)
    if (const auto share = kernel.wait_share(static_cast<Wait>(i)))
      json["waits"][wait_keys[i]] = *share;
  for (size_t i = 0; i < std::size(stall_reasons); ++i)
    if (const auto share = kernel.stall_share(i)) json["stalls"][stall_reasons[i].id] = *share;
  return json;
}

Json change_json(const Change& change) {
  return {{"baseline", change.baseline->path}, {"path", change.later->path},
          {"subject", change.subject},         {"figure", change.key},
          {"before", change.before},           {"after", change.after}};
}

}  // namespace

void add_summary_json(const std::vector<Capture>& captures, Json& json) {
  Json entries = Json::array();
  for (const Capture& capture : captures) {
    const auto add = [&](const Json& figures) {
      entries.push_back({{"path", capture.path}, {"kind", capture.kind}}).update(figures);
    };
    if (const auto* processes = std::get_if<std::vector<Frames>>(&capture.content))
      for (const Frames& frames : *processes) add(frames_json(frames));
    if (const auto* profile = std::get_if<Profile>(&capture.content))
      add({{"seconds", or_null(total_seconds(*profile))},
           {"kernels", map_to(*profile, kernel_json)}});
    if (const auto* log = std::get_if<GpuLog>(&capture.content))
      add({{"gpus", map_to(log->gpus(),
                           [](const GpuLog::Gpu& gpu) { return watch::usage_json(gpu.usage); })}});
  }
  json["captures"] = std::move(entries);
  json["comparisons"] = map_to(compare(captures), change_json);
}

}  // namespace cuvet::summary
