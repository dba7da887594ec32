#include "platform/occupancy.h"

#include <array>
#include <climits>

#include "base/bytes.h"
#include "base/lists.h"
#include "base/prose.h"

namespace cuvet {
namespace {

constexpr uint64_t register_unit = 256;  // A warp's registers come in these.
constexpr uint32_t most_registers_per_thread = 255;
constexpr int no_limit = INT_MAX;

uint64_t warps_in(uint64_t threads) { return ceil_div(std::max<uint64_t>(threads, 1), warp_size); }

int blocks_by_warps(const SmLimits& sm, const BlockDemand& demand) {
  return demand.threads > most_threads_per_block ? 0 : sm.warps_per_sm / warps_in(demand.threads);
}

// A warp's registers all lie in one partition of the register file.
int blocks_by_registers(const SmLimits& sm, const BlockDemand& demand) {
  if (demand.registers == 0 || demand.threads > most_threads_per_block) return no_limit;
  const uint64_t per_warp = round_up(uint64_t{demand.registers} * warp_size, register_unit);
  const uint64_t warps = warps_in(demand.threads);
  // A block is admitted as if there were four partitions, even on sm_60, which has two.
  if (demand.registers > most_registers_per_thread ||
      per_warp * round_up(warps, 4) > uint64_t(sm.registers_per_block))
    return 0;
  const uint64_t per_partition = sm.registers_per_sm / sm.register_partitions / per_warp;
  return per_partition * sm.register_partitions / warps;
}

uint64_t shared_allocated(const SmLimits& sm, uint64_t shared) {
  return round_up(shared + sm.reserved_shared, sm.shared_unit);
}

int blocks_by_shared(const SmLimits& sm, const BlockDemand& demand) {
  if (demand.shared > uint64_t(sm.shared_per_block)) return 0;
  const uint64_t allocated = shared_allocated(sm, demand.shared);
  return allocated == 0 ? no_limit : sm.shared_per_sm / allocated;
}

int blocks_by_barriers(const SmLimits& sm, const BlockDemand& demand) {
  return sm.barriers_per_sm && demand.barriers > 0 ? *sm.barriers_per_sm / demand.barriers
                                                   : no_limit;
}

std::optional<LaunchFailure> shape_failure(const KernelLaunch& launch) {
  using Cause = LaunchFailure::Cause;
  constexpr int invalid_value = 1;
  constexpr uint32_t deepest_block = 64;
  constexpr uint32_t tallest_grid = 65535;
  const auto fail = [](Cause cause, std::string reason) {
    return LaunchFailure{cause, invalid_value, std::move(reason)};
  };
  if (launch.block.count() > most_threads_per_block)
    return fail(Cause::block, "a block can have 1,024 threads");
  if (launch.block.z > deepest_block) return fail(Cause::block, "a block can be 64 threads deep");
  // The driver takes a block of one thread to mean the required one.
  if (launch.required_block && launch.block != *launch.required_block && launch.block != Dim3{})
    return fail(Cause::bounds, fmt::format("it requires a block of {}", *launch.required_block));
  if (launch.thread_bound && launch.block.count() > *launch.thread_bound)
    return fail(Cause::bounds,
                "its launch bounds allow " + counted(*launch.thread_bound, "thread"));
  if (launch.grid &&
      (launch.grid->x > INT_MAX || launch.grid->y > tallest_grid || launch.grid->z > tallest_grid))
    return fail(Cause::grid, "a grid can have 2,147,483,647 blocks in x, and 65,535 in y and z");
  return std::nullopt;
}

bool tiles_with(const Dim3& grid, const Dim3& cluster) {
  return cluster.count() > 0 && grid.x % cluster.x == 0 && grid.y % cluster.y == 0 &&
         grid.z % cluster.z == 0;
}

}  // namespace

std::string_view to_string(Limiter limiter) {
  constexpr std::string_view names[] = {"warps", "blocks", "registers", "shared", "barriers"};
  return names[static_cast<int>(limiter)];
}

Occupancy occupancy(const SmLimits& sm, const BlockDemand& demand) {
  const std::array limits{blocks_by_warps(sm, demand), sm.blocks_per_sm,
                          blocks_by_registers(sm, demand), blocks_by_shared(sm, demand),
                          blocks_by_barriers(sm, demand)};
  const auto* least = std::min_element(limits.begin(), limits.end());
  Occupancy result{.blocks = *least, .limiter = static_cast<Limiter>(least - limits.begin())};
  if (result.blocks == 0) return result;
  result.warps = result.blocks * warps_in(demand.threads);
  result.fraction = static_cast<double>(result.warps) / sm.warps_per_sm;
  const int shared = result.blocks * shared_allocated(sm, demand.shared);
  if (const int* size = first_where(sm.carve_outs, [&](int bytes) { return bytes >= shared; }))
    result.carve_out = *size;
  return result;
}

uint32_t most_threads(const SmLimits& sm, uint32_t registers) {
  uint32_t threads = most_threads_per_block;
  while (threads > 0 && blocks_by_registers(sm, {threads, registers}) == 0) threads -= warp_size;
  return threads;
}

uint32_t best_block_size(const SmLimits& sm, BlockDemand demand) {
  const uint64_t largest = std::min<uint64_t>(demand.threads, most_threads_per_block);
  uint32_t best = 0;
  uint64_t most_resident = 0;
  for (uint64_t size = round_up(largest, warp_size); size > 0; size -= warp_size) {
    demand.threads = std::min(size, largest);
    const uint64_t resident = occupancy(sm, demand).blocks * demand.threads;
    if (resident > most_resident) {
      best = demand.threads;
      most_resident = resident;
    }
    if (most_resident == uint64_t{warp_size} * sm.warps_per_sm) break;
  }
  return best;
}

std::optional<NextStep> next_step(const SmLimits& sm, const BlockDemand& demand) {
  constexpr uint32_t fewest_registers = 16;  // ptxas takes no lower cap.
  constexpr uint32_t register_step = register_unit / warp_size;
  const int wanted = occupancy(sm, demand).blocks + 1;
  BlockDemand smaller = demand;
  NextStep step;
  if (blocks_by_registers(sm, smaller) < wanted) {
    smaller.registers =
        round_up(std::min(demand.registers, most_registers_per_thread), register_step);
    while (smaller.registers > fewest_registers && blocks_by_registers(sm, smaller) < wanted)
      smaller.registers -= register_step;
    step.registers = smaller.registers;
  }
  if (blocks_by_shared(sm, smaller) < wanted) {
    const int room = sm.shared_per_sm / wanted / sm.shared_unit * sm.shared_unit;
    step.shared = smaller.shared = std::clamp(room - sm.reserved_shared, 0, sm.shared_per_block);
  }
  step.reached = occupancy(sm, smaller);
  return step.reached.blocks >= wanted ? std::optional(step) : std::nullopt;
}

std::optional<LaunchFailure> launch_failure(const SmLimits& sm, const KernelLaunch& launch) {
  using Cause = LaunchFailure::Cause;
  constexpr int invalid_value = 1;
  constexpr int out_of_resources = 701;
  constexpr int invalid_cluster_size = 912;
  if (auto failure = shape_failure(launch)) return failure;
  if (launch.shared > uint64_t(sm.shared_per_block))
    return LaunchFailure{Cause::shared_memory, invalid_value,
                         fmt::format("it needs {} bytes of shared memory, and a block can have {}",
                                     with_commas(launch.shared), with_commas(sm.shared_per_block))};
  if (blocks_by_registers(sm, {launch.block.count(), launch.registers}) == 0)
    return LaunchFailure{Cause::registers, out_of_resources,
                         fmt::format("at {} registers each, a block can have {} threads",
                                     launch.registers, most_threads(sm, launch.registers))};
  if (launch.cluster && launch.grid && !tiles_with(*launch.grid, *launch.cluster))
    return LaunchFailure{
        Cause::cluster, invalid_cluster_size,
        fmt::format("the grid is no multiple of its cluster, {}", *launch.cluster)};
  return std::nullopt;
}

}  // namespace cuvet
