// One GPU, set up for measuring: its kernels, three large buffers, and what they should hold.
#pragma once

#include <random>
#include <vector>

#include "measure/modules.h"
#include "measure/monitor.h"
#include "measure/workload.h"

namespace cuvet {

inline CudaGrid block_per_tile(size_t bytes) {
  return {static_cast<unsigned>(bytes / kernel::tile_bytes), kernel::summing_threads};
}

inline CudaGrid thread_per_vector(size_t bytes, unsigned threads = 256) {
  return {static_cast<unsigned>(bytes / kernel::vector_bytes / threads), threads};
}

class Rig {
 public:
  // Throws Unavailable if too little memory is free, or no kernel can be loaded.
  Rig(int ordinal, const Catalog& catalog, std::optional<Version> as_for_cuda);

  const BenchDevice& device() const { return monitor.device(); }

  // Others need this memory too: the host, or programs that are at work on the GPU.
  bool memory_is_shared() const { return device().integrated || device().other_processes > 0; }

  uint32_t new_seed() { return random() | 1; }
  CudaKernel memory_kernel(const char* name) { return modules.kernel("memory", name); }
  CudaGrid one_block_per_sm(unsigned threads = kernel::full_block) const;

  // These take whole tiles.
  void fill(DeviceAddress to, size_t bytes, uint32_t stream);
  uint32_t source_digest(size_t bytes) const;  // The sum of the first words of the stream `seed`.

  // What is wrong, unless memory holds `stream`, plus `addend` as floats if that is given.
  std::string compare(DeviceAddress at, size_t bytes, uint32_t stream, uint32_t addend = 0);

  const CudaDriver driver;
  Monitor monitor;
  KernelModules modules;
  std::mt19937 random{std::random_device{}()};
  const uint32_t seed = new_seed();

  const DeviceMemory source;  // It always holds the stream `seed`.
  const DeviceMemory spare;
  const DeviceMemory target;

  // For each tile of `source`, worked out without reading it.
  std::vector<uint32_t> tile_digests;
  double source_real_sum = 0;

 private:
  size_t choose_buffer_size() const;
  void work_out_sums();
};

}  // namespace cuvet
