#include "kernels/deinterlace.hpp"
#include "kernels/matrix_resample.hpp"
#include "kernels/nv12_to_rgb.hpp"
#include "kernels/resample.hpp"

// Without it, taking an argument's address makes each thread copy the argument. It came with Volta.
#if __CUDA_ARCH__ >= 700
#define CUVIO_IN_PLACE __grid_constant__
#else
#define CUVIO_IN_PLACE
#endif

namespace cuvio::detail::kernels {

template <class Job>
CUVIO_KERNEL_CODE void run_listed(const JobList<Job>& list) {
  __shared__ Job job;
  extern __shared__ Float4 memory[];
  const Job* const listed = (list.table != nullptr ? list.table : list.jobs) + blockIdx.y;
  if (threadIdx.x < sizeof(Job) / sizeof(Bytes16)) {
    reinterpret_cast<Bytes16*>(&job)[threadIdx.x] = reinterpret_cast<const Bytes16*>(listed)[threadIdx.x];
  }
  static_assert(sizeof(Job) <= block_threads * sizeof(Bytes16));
  __syncthreads();
  if (blockIdx.x < job.blocks)
    run_block({static_cast<int>(blockIdx.x), reinterpret_cast<std::uint8_t*>(memory)}, job);
}

extern "C" __global__ void __launch_bounds__(block_threads, 8)
    cuvio_resample(const CUVIO_IN_PLACE JobList<ResampleJob> list) {
  run_listed(list);
}

// The instruction that it needs came with Ampere.
#if __CUDA_ARCH__ >= 800
extern "C" __global__ void __launch_bounds__(block_threads, 5)
    cuvio_matrix_resample(const CUVIO_IN_PLACE JobList<MatrixJob> list) {
  run_listed(list);
}
#endif

extern "C" __global__ void __launch_bounds__(block_threads, 6)
    cuvio_nv12_to_rgb(const CUVIO_IN_PLACE JobList<RgbJob> list) {
  run_listed(list);
}

extern "C" __global__ void __launch_bounds__(block_threads)
    cuvio_deinterlace(const CUVIO_IN_PLACE JobList<DeinterlaceJob> list) {
  run_listed(list);
}

}  // namespace cuvio::detail::kernels
