#include "measure/kernels/mma.cuh"

namespace cuvet::kernel {

CUVET_WIDE_MMA_KERNEL(fp16, "m16n8k16", "f32.f16.f16.f32")
CUVET_WIDE_MMA_KERNEL(bf16, "m16n8k16", "f32.bf16.bf16.f32")
CUVET_WIDE_MMA_KERNEL(tf32, "m16n8k8", "f32.tf32.tf32.f32")
CUVET_WIDE_MMA_KERNEL(int8, "m16n8k32", "s32.s8.s8.s32")

}  // namespace cuvet::kernel
