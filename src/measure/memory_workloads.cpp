#include <cmath>
#include <numeric>

#include "measure/sampler.h"
#include "measure/workloads.h"

namespace cuvet::workload {
namespace {

struct Streams {
  int moved;  // Buffers read or written.
  uint32_t result;
  uint32_t addend = 0;
};

// A kernel that fills the target, in blocks of whichever size is fastest on this GPU.
template <class... Args>
Workload filling(Rig& rig, const char* name, Streams streams, Args... args) {
  const CudaKernel kernel = rig.memory_kernel(name);
  const DeviceMemory& target = rig.target;
  // Clearing it keeps what an earlier launch wrote from passing the next check.
  const auto check = [&rig, &target, streams] {
    Checked checked{rig.compare(target.address(), target.size(), streams.result, streams.addend)};
    target.clear();
    return checked;
  };
  std::vector<Workload> candidates;
  for (const unsigned threads : {128, 256, 512, 1024})
    candidates.push_back({1.0 * streams.moved * target.size(),
                          [=, &target] {
                            kernel.launch(thread_per_vector(target.size(), threads),
                                          target.address(), args...);
                          },
                          check});
  return fastest_of(rig, candidates);
}

}  // namespace

Workload read_region(Rig& rig, DeviceAddress at, size_t bytes) {
  return digested(rig.driver, bytes, rig.source_digest(bytes), rig.memory_kernel("read_words"),
                  block_per_tile(bytes), at);
}

Workload read(Rig& rig) { return read_region(rig, rig.source.address(), rig.source.size()); }

Workload write(Rig& rig) {
  const uint32_t stream = rig.new_seed();
  return filling(rig, "write_words", {1, stream}, stream);
}

Workload copy(Rig& rig) { return filling(rig, "copy_words", {2, rig.seed}, rig.source.address()); }

Workload add(Rig& rig) {
  const uint32_t addend = rig.new_seed();
  rig.fill(rig.spare.address(), rig.spare.size(), addend);
  return filling(rig, "add_floats", {3, rig.seed, addend}, rig.source.address(),
                 rig.spare.address());
}

Workload reduce(Rig& rig) {
  const CudaKernel reduce_floats = rig.memory_kernel("reduce_floats");
  const CudaGrid shape = block_per_tile(rig.source.size());
  const auto ledger = std::make_shared<Ledger>(rig.driver);
  const auto check = [&rig, ledger] {
    const Ledger::Totals totals = ledger->take();
    const double sum =
        std::accumulate(std::begin(totals.tally.reals), std::end(totals.tally.reals), 0.0) /
        totals.launches;
    // Rounding stays far below a half, and one lost element is at least 1.
    if (sum != 0 && std::abs(sum - rig.source_real_sum) < 0.5) return Checked{};
    return Checked{
        fmt::format("the sum is {:.2f}, and should be {:.2f}", sum, rig.source_real_sum)};
  };
  return {1.0 * rig.source.size(),
          [=, &rig] { ledger->launch(reduce_floats, shape, rig.source.address()); }, check};
}

Workload shared(Rig& rig, uint32_t conflict_degree) {
  using kernel::full_block;
  const uint32_t rounds = 8192 / conflict_degree + 1;
  const CudaGrid shape = rig.one_block_per_sm();
  uint32_t digest = 0;
  for (uint32_t thread = 0; thread < full_block; ++thread)
    for (uint32_t row = 0; row < kernel::shared_rows; ++row)
      digest += kernel::pattern(row * full_block + thread % 32 * conflict_degree, rig.seed);
  return digested(rig.driver, 4.0 * shape.blocks * full_block * kernel::shared_rows * rounds,
                  digest * rounds * shape.blocks, rig.memory_kernel("read_shared"), shape, rig.seed,
                  conflict_degree, rounds);
}

}  // namespace cuvet::workload
