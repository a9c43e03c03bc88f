#include "kernels/runner.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "base/arithmetic.hpp"
#include "base/trace.hpp"
#include "context/context_state.hpp"
#include "cuvio/error.hpp"
#include "driver/cuda.hpp"

extern "C" const unsigned char cuvio_fatbin[];

namespace cuvio::detail::kernels {
namespace {

/// The kernels, loaded once for each context.
class Module {
 public:
  Module() {
    CUmodule loaded = nullptr;
    const CUresult status = cuda().cuModuleLoadData(&loaded, cuvio_fatbin);
    if (status == CUDA_ERROR_NO_BINARY_FOR_GPU) {
      throw Error(
          ErrorCode::unsupported,
          "cuvio was built without kernels for this GPU; add its architecture to CUVIO_CUDA_ARCHITECTURES",
          status);
    }
    check(status, "load the kernels");
    module_.reset(loaded);
    resample_ = find("cuvio_resample");
    const CUresult found = cuda().cuModuleGetFunction(&matrix_resample_, loaded, "cuvio_matrix_resample");
    if (found != CUDA_ERROR_NOT_FOUND) check(found, "find a kernel");
    if (found != CUDA_SUCCESS) matrix_resample_ = nullptr;
    nv12_to_rgb_ = find("cuvio_nv12_to_rgb");
    deinterlace_ = find("cuvio_deinterlace");
  }

  CUfunction kernel_for(const ResampleJob&) const { return resample_; }
  CUfunction kernel_for(const MatrixJob&) const { return matrix_resample_; }
  CUfunction kernel_for(const RgbJob&) const { return nv12_to_rgb_; }
  CUfunction kernel_for(const DeinterlaceJob&) const { return deinterlace_; }

 private:
  struct Unload {
    void operator()(CUmodule module) const noexcept {
      if (!in_forked_child()) cuda().cuModuleUnload(module);
    }
  };

  CUfunction find(const char* name) const {
    CUfunction function = nullptr;
    check(cuda().cuModuleGetFunction(&function, module_.get(), name), "find a kernel");
    return function;
  }

  std::unique_ptr<CUmod_st, Unload> module_;
  CUfunction resample_ = nullptr;
  CUfunction matrix_resample_ = nullptr;
  CUfunction nv12_to_rgb_ = nullptr;
  CUfunction deinterlace_ = nullptr;
};

template <class Job>
void launch(const Context& context, std::span<const Job> jobs, JobList<Job>& list, CUstream stream) {
  int blocks = 0;
  int shared_bytes = 0;
  for (const Job& job : jobs) {
    blocks = std::max(blocks, job.blocks);
    shared_bytes = std::max(shared_bytes, job.shared_bytes);
  }
  void* argument = &list;
  check(cuda().cuLaunchKernel(ContextState::of(context).resource<Module>().kernel_for(jobs.front()), blocks,
                              static_cast<unsigned>(jobs.size()), 1, block_threads, 1, 1, shared_bytes,
                              stream, &argument, nullptr),
        "launch a kernel");
}

}  // namespace

bool has_matrix_kernel(const Context& context) {
  return context.is_gpu() && ContextState::of(context).resource<Module>().kernel_for(MatrixJob{}) != nullptr;
}

template <class Job>
void Runner::run(std::span<const Job> jobs, CUstream stream) const {
  const TraceRange range("kernels");
  const Context& context = tables_.context();
  if (!context.is_gpu()) {
    for (const Job& job : jobs) run_on_host(job);
    return;
  }
  constexpr std::size_t grid_rows = 65535;
  for (; jobs.size() > grid_rows; jobs = jobs.subspan(grid_rows)) run(jobs.first(grid_rows), stream);
  if (jobs.empty()) return;

  JobList<Job> list{};
  if (jobs.size() <= list.capacity) {
    std::ranges::copy(jobs, list.jobs);
    return launch(context, jobs, list, stream);
  }
  constexpr std::size_t row_bytes = 16384;  // Such rows have no padding.
  const auto rows = static_cast<int>(std::bit_ceil(divide_up(jobs.size_bytes(), row_bytes)));
  const FrameAccess table = tables_.acquire(formats::gray, row_bytes, rows).access(stream);
  list.table = reinterpret_cast<const Job*>(table.plane(0).data);
  // The driver has taken pageable memory's bytes by the time that the call returns.
  check(cuda().cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(list.table), jobs.data(), jobs.size_bytes(),
                                 stream),
        "upload a batch's description");
  launch(context, jobs, list, stream);
}

template void Runner::run(std::span<const ResampleJob>, CUstream) const;
template void Runner::run(std::span<const MatrixJob>, CUstream) const;
template void Runner::run(std::span<const RgbJob>, CUstream) const;
template void Runner::run(std::span<const DeinterlaceJob>, CUstream) const;

}  // namespace cuvio::detail::kernels
