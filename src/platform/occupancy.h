// How many blocks of a kernel fit on one SM, and whether a launch succeeds.
//
// The arithmetic is what NVIDIA documents in cuda_occupancy.h, over the limits in
// data/architectures.toml. The error codes, and which wins, were measured on sm_90.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/dim3.h"
#include "platform/catalog.h"

namespace cuvet {

constexpr uint32_t warp_size = 32;
constexpr uint32_t most_threads_per_block = 1024;
constexpr uint64_t shared_without_opt_in = 48 * 1024;

// What one block takes of an SM.
struct BlockDemand {
  uint64_t threads = warp_size;
  uint32_t registers = 0;  // Per thread.
  uint64_t shared = 0;     // Static and dynamic bytes, without those that the driver reserves.
  uint32_t barriers = 0;
};

// In the order in which a tie is named: what the author cannot change comes first.
enum class Limiter : uint8_t { warps, blocks, registers, shared_memory, barriers };

std::string_view to_string(Limiter limiter);

struct Occupancy {
  int blocks = 0;  // Per SM.
  int warps = 0;
  double fraction = 0;  // Of the warps that the SM can hold.
  Limiter limiter = Limiter::warps;
  std::optional<int> carve_out;  // The least shared memory, in bytes, that holds those blocks.
};

// Like the driver's own answer, it ignores launch bounds. It assumes the shared-memory opt-in.
Occupancy occupancy(const SmLimits& sm, const BlockDemand& demand);

// The largest block that this many registers per thread allow: the driver's maxThreadsPerBlock.
uint32_t most_threads(const SmLimits& sm, uint32_t registers);

// The largest block of at most `demand.threads` that keeps the most threads resident, as
// cudaOccupancyMaxPotentialBlockSize chooses it. 0 if none fits.
uint32_t best_block_size(const SmLimits& sm, BlockDemand demand);

// What a block must shrink to for one more to fit. Only what is in the way is set.
struct NextStep {
  Occupancy reached;
  std::optional<uint32_t> registers;
  std::optional<uint64_t> shared;
};

// Nothing if neither registers nor shared memory can do it.
std::optional<NextStep> next_step(const SmLimits& sm, const BlockDemand& demand);

// A launch, and what the kernel's declaration demands of it.
struct KernelLaunch {
  Dim3 block;
  std::optional<Dim3> grid;
  uint32_t registers = 0;
  uint64_t shared = 0;
  std::optional<uint64_t> thread_bound;
  std::optional<Dim3> required_block;
  std::optional<Dim3> cluster;
};

struct LaunchFailure {
  enum class Cause : uint8_t { block, bounds, grid, shared_memory, cluster, registers };

  Cause cause;
  int error;           // CUDA's code.
  std::string reason;  // "its launch bounds allow 256 threads"
};

std::optional<LaunchFailure> launch_failure(const SmLimits& sm, const KernelLaunch& launch);

}  // namespace cuvet
