#include "measure/kernels/mma.cuh"

namespace cuvet::kernel {

CUVET_WIDE_MMA_KERNEL(fp8, "m16n8k32", "f32.e4m3.e4m3.f32")

}  // namespace cuvet::kernel
