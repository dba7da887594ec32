#include "measure/rig.h"

#include <bit>
#include <numeric>

#include "base/bytes.h"
#include "base/prose.h"

namespace cuvet {

Rig::Rig(int ordinal, const Catalog& catalog, std::optional<Version> as_for_cuda)
    : driver(ordinal),
      monitor(driver),
      modules(driver, catalog, as_for_cuda),
      source(driver, choose_buffer_size()),
      spare(driver, source.size()),
      target(driver, source.size()) {
  fill(source.address(), source.size(), seed);
  work_out_sums();
}

// The larger they are, the less the start and end of a kernel weigh.
size_t Rig::choose_buffer_size() const {
  const size_t free = driver.memory().free;
  const size_t size =
      std::bit_floor(std::min<size_t>(free / 4, (memory_is_shared() ? 1 : 4) * gib));
  const size_t least = std::bit_ceil(std::max<size_t>(4 * device().l2_bytes, 8 * mib));
  if (size < least)
    throw Unavailable("only {} of its memory is free, and getting past its caches takes {}",
                      size_text(free), size_text(4 * least));
  return size;
}

void Rig::work_out_sums() {
  const unsigned tiles = source.size() / kernel::tile_bytes;
  const DeviceMemory words(driver, tiles * sizeof(uint32_t));
  const DeviceMemory reals(driver, tiles * sizeof(double));
  words.clear();
  reals.clear();
  memory_kernel("sum_pattern").launch({tiles / 128, 128}, words.address(), reals.address(), seed);
  tile_digests = words.download<uint32_t>();
  for (const double sum : reals.download<double>()) source_real_sum += sum;

  // The first comes from the host, so that no GPU passes merely by agreeing with itself.
  tile_digests[0] = 0;
  for (uint32_t word = 0; word < kernel::tile_bytes / 4; ++word)
    tile_digests[0] += kernel::pattern(word, seed);
}

CudaGrid Rig::one_block_per_sm(unsigned threads) const {
  return {static_cast<unsigned>(device().sms), threads};
}

void Rig::fill(DeviceAddress to, size_t bytes, uint32_t stream) {
  memory_kernel("write_words").launch(thread_per_vector(bytes), to, stream);
}

uint32_t Rig::source_digest(size_t bytes) const {
  return std::accumulate(tile_digests.begin(), tile_digests.begin() + bytes / kernel::tile_bytes,
                         0U);
}

std::string Rig::compare(DeviceAddress at, size_t bytes, uint32_t stream, uint32_t addend) {
  Ledger ledger(driver);
  ledger.launch(memory_kernel("count_right_words"), thread_per_vector(bytes), at, stream, addend);
  return wrong_words(bytes / 4 - ledger.take().digest, bytes / 4);
}

}  // namespace cuvet
