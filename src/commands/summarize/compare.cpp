#include "base/lists.h"
#include "base/text.h"
#include "commands/summarize/summarize.h"
#include "report/figures.h"

namespace cuvet::summary {
namespace {

constexpr int more = 1;
constexpr int less = -1;

struct Comparison {
  const Capture& baseline;
  const Capture& later;
  std::vector<Change>& changes;

  void add(const std::string& subject, std::string_view key, std::string_view title,
           std::string_view unit, int better, std::optional<double> before,
           std::optional<double> after) const {
    if (before && after)
      changes.push_back({&baseline, &later, subject, key, title, unit, *before, *after, better});
  }
};

void compare_pair(const Comparison& out, const Frames& a, const Frames& b) {
  const std::string subject = b.process.empty() ? "frames" : b.process;
  out.add(subject, "average_fps", "average", "FPS", more, a.average_fps(), b.average_fps());
  if (a.generated > 0 || b.generated > 0)
    out.add(subject, "rendered_fps", "rendered", "FPS", more, a.rendered_fps(), b.rendered_fps());
  out.add(subject, "low_1_percent_fps", "1% low", "FPS", more, a.low_fps(100), b.low_fps(100));
  out.add(subject, "low_0_1_percent_fps", "0.1% low", "FPS", more, a.low_fps(1000),
          b.low_fps(1000));
  out.add(subject, "p99_ms", "99th percentile", "ms", less, a.times.quantile(0.99),
          b.times.quantile(0.99));
}

// By name, since ids change between runs. With no name in common, the busiest of each.
void compare_contents(const Comparison& out, const std::vector<Frames>& before,
                      const std::vector<Frames>& after) {
  std::map<std::string, const Frames*> unmatched;
  for (const Frames& frames : before) unmatched.try_emplace(lower_case(frames.process), &frames);
  const size_t names = unmatched.size();
  for (const Frames& frames : after)
    if (const auto match = unmatched.extract(lower_case(frames.process)))
      compare_pair(out, *match.mapped(), frames);
  if (unmatched.size() == names && !before.empty() && !after.empty())
    compare_pair(out, before[0], after[0]);
}

// By name and shape, or by name alone where each profile has one shape of it.
void compare_contents(const Comparison& out, const Profile& before, const Profile& after) {
  out.add("all kernels", "seconds", "time", "s", less, total_seconds(before), total_seconds(after));
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const KernelRuns*>
      by_shape;
  std::map<std::string_view, std::vector<const KernelRuns*>> by_name;
  std::map<std::string_view, size_t> shapes_after;
  for (const KernelRuns& kernel : before) {
    by_shape[{kernel.name, kernel.grid, kernel.block}] = &kernel;
    by_name[kernel.name].push_back(&kernel);
  }
  for (const KernelRuns& kernel : after) ++shapes_after[kernel.name];
  for (const KernelRuns& kernel : after) {
    const bool alone = shapes_after[kernel.name] == 1;
    const KernelRuns* former = by_shape[{kernel.name, kernel.grid, kernel.block}];
    if (former == nullptr && alone && by_name[kernel.name].size() == 1)
      former = by_name[kernel.name][0];
    if (former == nullptr) continue;
    const std::string subject = kernel_label(kernel) + (alone ? "" : ", grid " + kernel.grid);
    out.add(subject, "seconds_each", "each launch", "s", less, former->seconds_each(),
            kernel.seconds_each());
    if (whole(former->get(Metric::registers)) != whole(kernel.get(Metric::registers)))
      out.add(subject, "registers", "registers", "", 0, former->get(Metric::registers),
              kernel.get(Metric::registers));
  }
}

void compare_pair(const Comparison& out, const watch::Usage& a, const watch::Usage& b) {
  using enum watch::Reading;
  const std::string subject = "GPU " + b.gpu.index;
  out.add(subject, "joules", "energy", "J", less, a.joules, b.joules);
  out.add(subject, "mean_watts", "power", "W", 0, a.mean_watts(), b.mean_watts());
  out.add(subject, "busy_percent", "busy", "%", 0, a.spread(busy_percent).mean(),
          b.spread(busy_percent).mean());
  out.add(subject, "sm_clock_mhz", "SM clock", "MHz", more, a.spread(sm_clock_mhz).mean(),
          b.spread(sm_clock_mhz).mean());
  out.add(subject, "peak_memory_mib", "peak memory", "MiB", less, a.spread(memory_used_mib).peak(),
          b.spread(memory_used_mib).peak());
}

void compare_contents(const Comparison& out, const GpuLog& before, const GpuLog& after) {
  const bool single = before.gpus().size() == 1 && after.gpus().size() == 1;
  for (const auto& later : after.gpus())
    for (const auto& former : before.gpus())
      if (single || former.usage.gpu.index == later.usage.gpu.index)
        compare_pair(out, former.usage, later.usage);
}

template <class Content>
void compare_family(const std::vector<Capture>& captures, std::vector<Change>& changes) {
  const auto members = family<Content>(captures);
  for (size_t i = 1; i < members.size(); ++i)
    compare_contents({members[0].capture, members[i].capture, changes}, members[0].content,
                     members[i].content);
}

}  // namespace

std::vector<Change> compare(const std::vector<Capture>& captures) {
  std::vector<Change> changes;
  compare_family<std::vector<Frames>>(captures, changes);
  compare_family<Profile>(captures, changes);
  compare_family<GpuLog>(captures, changes);
  return changes;
}

}  // namespace cuvet::summary
