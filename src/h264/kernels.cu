#include "h264/kernels/stages.hpp"

// Without it, taking an argument's address makes each thread copy the argument. It came with Volta.
#if __CUDA_ARCH__ >= 700
#define CUVIO_IN_PLACE __grid_constant__
#else
#define CUVIO_IN_PLACE
#endif

namespace cuvio::detail::h264 {

#define CUVIO_KERNEL(stage, Job, registers)                                    \
  extern "C" __global__ void __maxnreg__(registers)                            \
      cuvio_h264_##stage(const CUVIO_IN_PLACE Batch<Job> batch) {              \
    __builtin_assume(threadIdx.x < warp_lanes);                                \
    stage(batch.common, batch.jobs[blockIdx.y], static_cast<int>(blockIdx.x)); \
  }

CUVIO_H264_STAGES(CUVIO_KERNEL)

}  // namespace cuvio::detail::h264
