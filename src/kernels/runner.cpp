#include "kernels/runner.hpp"

#include <algorithm>
#include <bit>

#include "base/arithmetic.hpp"
#include "base/trace.hpp"
#include "context/context_state.hpp"
#include "context/module.hpp"

extern "C" const unsigned char cuvio_fatbin[];

namespace cuvio::detail::kernels {
namespace {

/// The kernels, loaded once for each context.
struct Kernels {
  CUfunction of(const ResampleJob&) const { return resample; }
  CUfunction of(const MatrixJob&) const { return matrix_resample; }
  CUfunction of(const RgbJob&) const { return nv12_to_rgb; }
  CUfunction of(const DeinterlaceJob&) const { return deinterlace; }

  Module module{cuvio_fatbin};
  CUfunction resample = module.kernel("cuvio_resample");
  CUfunction matrix_resample = module.optional_kernel("cuvio_matrix_resample");
  CUfunction nv12_to_rgb = module.kernel("cuvio_nv12_to_rgb");
  CUfunction deinterlace = module.kernel("cuvio_deinterlace");
};

template <class Job>
void launch(const Context& context, std::span<const Job> jobs, JobList<Job>& list, CUstream stream) {
  int blocks = 0;
  int shared_bytes = 0;
  for (const Job& job : jobs) {
    blocks = std::max(blocks, job.blocks);
    shared_bytes = std::max(shared_bytes, job.shared_bytes);
  }
  detail::launch(ContextState::of(context).resource<Kernels>().of(jobs.front()),
                 {blocks, static_cast<int>(jobs.size()), block_threads, shared_bytes}, &list, stream);
}

}  // namespace

bool has_matrix_kernel(const Context& context) {
  return context.is_gpu() && ContextState::of(context).resource<Kernels>().matrix_resample != nullptr;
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
