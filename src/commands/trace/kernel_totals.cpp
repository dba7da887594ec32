// Every launch is counted, but not every run is timed: timing may be sampled or off, and a crash
// loses the last of it. Runs within graphs are known only from timing.
#include "commands/trace/kernel_totals.h"

#include <cmath>

#include "base/lists.h"

namespace cuvet {
namespace {

struct KernelTally {
  uint64_t launches = 0;
  uint64_t timed = 0;
  uint64_t timed_in_graphs = 0;
  double in_graphs = 0;
  uint64_t nanoseconds = 0;
  const TracedWork* longest = nullptr;
  std::optional<Occupancy> occupancy;
};

std::optional<Occupancy> occupancy_of(const TracedWork& work, const TracedProcess& process,
                                      const Catalog& catalog) {
  const TracedShape& launch = *work.launch;
  const Architecture* architecture =
      work.gpu < process.gpus.size() ? catalog.architecture(process.gpus[work.gpu].arch) : nullptr;
  const uint64_t threads = launch.block.count();
  if (architecture == nullptr || threads == 0 || threads > most_threads_per_block)
    return std::nullopt;
  return occupancy(architecture->limits,
                   {threads, launch.registers, launch.static_shared + launch.dynamic_shared});
}

uint64_t rounded(double value) { return static_cast<uint64_t>(std::min(std::round(value), 1e19)); }

KernelTotal total_of(std::string_view name, const KernelTally& tally) {
  KernelTotal total{std::string(name)};
  total.in_graphs = rounded(tally.in_graphs);
  total.count = std::max(tally.launches, tally.timed - tally.timed_in_graphs) + total.in_graphs;
  if (tally.timed == 0) return total;
  total.nanoseconds = rounded(1.0 * tally.nanoseconds * total.count / tally.timed);
  total.estimated = total.count != tally.timed;
  total.block = tally.longest->launch->block;
  total.occupancy = tally.occupancy;
  return total;
}

}  // namespace

std::vector<KernelTotal> kernel_totals(const Trace& trace, const Catalog& catalog) {
  std::map<std::string_view, KernelTally> tallies;
  for (const TracedProcess& process : trace.processes) {
    for (const TracedKernel& kernel : process.kernels)
      if (kernel.launches > 0) tallies[kernel.name].launches += kernel.launches;
    const double graphs_per_timed =
        process.timed_graph_launches > 0
            ? 1.0 * process.graph_launches / process.timed_graph_launches
            : 1;
    for (const TracedWork& work : process.work) {
      if (!work.launch) continue;
      KernelTally& tally = tallies[work.name];
      tally.timed += work.count;
      tally.timed_in_graphs += work.in_graphs;
      tally.in_graphs += work.in_graphs * graphs_per_timed;
      tally.nanoseconds += work.nanoseconds;
      if (tally.longest != nullptr && tally.longest->nanoseconds >= work.nanoseconds) continue;
      tally.longest = &work;
      tally.occupancy = occupancy_of(work, process, catalog);
    }
  }
  auto totals =
      map_to(tallies, [](const auto& entry) { return total_of(entry.first, entry.second); });
  sort_by(totals, [](const KernelTotal& it) { return std::pair(~it.nanoseconds, ~it.count); });
  return totals;
}

}  // namespace cuvet
