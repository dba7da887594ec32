// The kernels of an Nsight Compute profile.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "text/rows.h"

namespace cuvet::summary {

enum class Metric {
  // Of a launch, so they add up.
  seconds,
  bank_conflicts,  // The hardware's count, which includes waits that no layout would avoid.
  excess_wavefronts,
  shared_wavefronts,
  excess_sectors,
  spill_requests,
  // Averaged over launches, by their time.
  compute_percent,
  memory_percent,
  dram_percent,
  occupancy_percent,
  registers,
  waves,
  warp_cycles,  // Between two instructions of a warp.
  count_
};

// What a warp may be waiting for. The reasons are grouped by what to do about them.
enum class Wait { fetch, memory, dependency, queue, sync, none, other };
constexpr std::string_view wait_keys[] = {"instruction_fetch",
                                          "memory_dependency",
                                          "execution_dependency",
                                          "full_queue",
                                          "synchronisation",
                                          "ready",
                                          "other"};

struct StallReason {
  std::string_view id;  // As in the names of metrics.
  Wait wait;
  std::string_view phrase;  // That marks it in Nsight Compute's advice.
};

constexpr StallReason stall_reasons[] = {
    {"no_instruction", Wait::fetch, "fetch an instruction"},
    {"branch_resolving", Wait::fetch, "branch target"},
    {"long_scoreboard", Wait::memory, "dependency on a L1TEX"},
    {"imc_miss", Wait::memory, "constant cache"},
    {"short_scoreboard", Wait::dependency, "dependency on a MIO"},
    {"wait", Wait::dependency, "fixed latency"},
    {"gmma", Wait::dependency, "GMMA"},
    {"math_pipe_throttle", Wait::queue, "execution pipe"},
    {"mio_throttle", Wait::queue, "MIO (memory input/output) instruction queue"},
    {"lg_throttle", Wait::queue, "queue for local and global"},
    {"tex_throttle", Wait::queue, "queue for texture"},
    {"dispatch_stall", Wait::queue, "dispatch stall"},
    {"membar", Wait::sync, "memory barrier"},
    {"barrier", Wait::sync, "CTA barrier"},
    {"sleeping", Wait::sync, "sleep state"},
    {"drain", Wait::sync, "after EXIT"},
    {"not_selected", Wait::none, "scheduler to select"},
    {"selected", Wait::none},
    {"misc", Wait::other, "miscellaneous"}};

template <class T>
using PerStall = std::array<T, std::size(stall_reasons)>;

struct Launch {
  double times = 1;  // A summary gives the mean of several.
  std::array<std::optional<double>, static_cast<size_t>(Metric::count_)> metrics;
  PerStall<std::optional<double>> stall_cycles;  // Of warp_cycles.
  PerStall<std::optional<double>> stall_shares;  // Where the profile gives those instead.

  std::optional<double>& operator[](Metric metric) { return metrics[static_cast<size_t>(metric)]; }
};

// The launches of a kernel with one grid and block.
struct KernelRuns {
  std::string name, grid, block;
  uint64_t launches = 0;

  void add(Launch launch);

  std::optional<double> get(Metric metric) const;
  std::optional<double> seconds_each() const;

  // Shares of a warp's time. The default details page names only the largest reasons.
  std::optional<double> stall_share(size_t reason) const;
  std::optional<double> wait_share(Wait wait) const;

  // "DRAM", "cache or shared memory", "memory", "compute", "compute and memory", "latency",
  // "too few blocks", or "".
  std::string_view bound() const;

 private:
  struct Total {
    double sum = 0;
    double weight = 0;
  };
  std::array<Total, static_cast<size_t>(Metric::count_)> totals_;
  PerStall<std::optional<double>> stalls_;
  double stall_weight_ = 0;
};

// The one that took the most time comes first.
using Profile = std::vector<KernelRuns>;

std::optional<double> total_seconds(const Profile& profile);

bool is_ncu_details(const Header& header);
Profile read_ncu_details(Rows& rows);

bool is_ncu_raw(const Header& header);
Profile read_ncu_raw(Rows& rows);

}  // namespace cuvet::summary
