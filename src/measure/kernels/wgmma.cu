// Hopper's tensor cores reach their peak only through `wgmma`: four warps multiply a 64-row piece
// of A by a 256-row piece of B, both in shared memory. Two such groups take turns, so that one
// multiplies while the other digests its result.
//
// The operands are laid out in slabs of 128 bytes a row, whose 16-byte chunks are swizzled by the
// row's number. One instruction consumes 32 bytes of each row, whatever the element type.

#include "measure/kernels/tally.cuh"

namespace cuvet::kernel {
namespace {

constexpr int all_rows = wgmma_shape.rows + wgmma_shape.columns;
constexpr int row_chunks = wgmma_shape.depth_bytes / 16;
constexpr int slab_chunks = all_rows * 8;
constexpr int results = wgmma_shape.rows * wgmma_shape.columns / 128;  // For each thread.

using Results = uint32_t[results];
using Multiply = void(Results& d, uint64_t a, uint64_t b, uint32_t accumulate);

// Returns the descriptor of A's first slab. Adding 1 to a descriptor moves it by a chunk.
__device__ uint64_t stage_operands(const uint4* in) {
  extern __shared__ uint4 shared[];
  const uint32_t start = __cvta_generic_to_shared(shared) / 16;
  const uint32_t padding = -start % 64;  // The swizzle repeats every 1,024 bytes.
  for (int i = threadIdx.x; i < all_rows * row_chunks; i += blockDim.x) {
    const int row = i / row_chunks;
    const int chunk = i % row_chunks;
    shared[padding + chunk / 8 * slab_chunks + row * 8 + (chunk ^ row) % 8] = in[i];
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  constexpr uint64_t leading_offset = 1ULL << 16;  // Unused with a swizzle.
  constexpr uint64_t eight_row_stride = 64ULL << 32;
  constexpr uint64_t swizzle_128 = 1ULL << 62;
  return ((start + padding) & 0x3FFF) | leading_offset | eight_row_stride | swizzle_128;
}

template <Multiply multiply>
__device__ void wgmma_product(Tally* tally, const uint4* in, uint32_t* out, uint32_t passes) {
  constexpr int steps = row_chunks / 2;
  const Timed timed(tally);
  const uint64_t first = stage_operands(in);

  Results d = {};
  uint32_t digest = 0;
#pragma unroll 1
  for (uint32_t pass = 0; pass < passes; ++pass) {
    // Unrolled, this takes the compilers of CUDA 12 drivers minutes.
#pragma unroll 1
    for (uint32_t turn = 0; turn < steps * wgmma_shape.repeats; ++turn) {
      const uint64_t a = first + turn % steps / 4 * slab_chunks + turn % 4 * 2;
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
      multiply(d, a, a + wgmma_shape.rows * 8, turn);
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
    for (uint32_t& result : d) {
      asm volatile("" : "+r"(result)::"memory");  // Not to be read before the wait.
      digest += result;
    }
  }
  add_digest(tally, digest);

  if (blockIdx.x != 0 || threadIdx.x >= 128) return;
  out += (threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4) * wgmma_shape.columns + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < results; ++i)
    out[i / 2 % 2 * 8 * wgmma_shape.columns + i / 4 * 8 + i % 2] = d[i];
}

}  // namespace

#define CUVET_4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define CUVET_16(i) CUVET_4(i), CUVET_4(i + 4), CUVET_4(i + 8), CUVET_4(i + 12)
#define CUVET_64(i) CUVET_16(i), CUVET_16(i + 16), CUVET_16(i + 32), CUVET_16(i + 48)

// The names of ten operands: "%30, %31, ... %39, " for 3.
#define CUVET_TEN(tens)                                                                   \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
  "6, %" #tens "7, %" #tens "8, %" #tens "9, "

// clang-format off
#define CUVET_WGMMA_KERNEL(name, depth_and_types, scales)                                         \
  __device__ void name##_step(Results& d, uint64_t a, uint64_t b, uint32_t accumulate) {          \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %130, 0;"                                        \
                 "wgmma.mma_async.sync.aligned.m64n256" depth_and_types " {"                      \
                 CUVET_TEN() CUVET_TEN(1) CUVET_TEN(2) CUVET_TEN(3) CUVET_TEN(4) CUVET_TEN(5)     \
                 CUVET_TEN(6) CUVET_TEN(7) CUVET_TEN(8) CUVET_TEN(9) CUVET_TEN(10) CUVET_TEN(11)  \
                 "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, p" scales "; }"    \
                 : CUVET_64(0), CUVET_64(64) : "l"(a), "l"(b), "r"(accumulate));                  \
  }                                                                                               \
  extern "C" __global__ void __launch_bounds__(wgmma_shape.threads, 1)                            \
      name(Tally* tally, const uint4* in, uint32_t* out, uint32_t passes, uint32_t) {             \
    wgmma_product<name##_step>(tally, in, out, passes);                                           \
  }
// clang-format on

CUVET_WGMMA_KERNEL(fp16, "k16.f32.f16.f16", ", 1, 1, 0, 0")
CUVET_WGMMA_KERNEL(bf16, "k16.f32.bf16.bf16", ", 1, 1, 0, 0")
CUVET_WGMMA_KERNEL(tf32, "k8.f32.tf32.tf32", ", 1, 1")
CUVET_WGMMA_KERNEL(fp8, "k32.f32.e4m3.e4m3", ", 1, 1")
CUVET_WGMMA_KERNEL(int8, "k32.s32.s8.s8", "")

}  // namespace cuvet::kernel
