#include "frame/copy.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/stream.hpp"
#include "driver/cuda.hpp"

namespace cuvio {
namespace {

std::size_t row_bytes(const Frame& frame, int plane) {
  return plane_shape(frame.format(), frame.width(), frame.height(), plane).row_bytes;
}

void copy_on_host(const Frame& source, const Frame& target) {
  const FrameAccess from = source.access();
  const FrameAccess to = target.access();
  for (int index = 0; index < plane_count(source.format()); ++index) {
    const Plane in = from.plane(index);
    const Plane out = to.plane(index);
    const std::size_t bytes = row_bytes(source, index);
    for (int row = 0; row < in.height; ++row) {
      std::memmove(out.data + row * out.pitch, in.data + row * in.pitch, bytes);
    }
  }
}

void copy_on_gpu(const Frame& source, const Frame& target, CUstream stream) {
  const Context& context = source.memory() == Memory::device ? source.context() : target.context();
  const bool both_ordered = source.context().is_gpu() && target.context().is_gpu();
  if (both_ordered) detail::require_same_context(target.context(), source.context(), "the copy's target");

  const ContextGuard guard(context);
  const FrameAccess from = source.access(stream);
  const FrameAccess to = target.access(stream);
  for (int index = 0; index < plane_count(source.format()); ++index) {
    detail::copy_plane(from.plane(index), source.memory(), to.plane(index), target.memory(),
                       row_bytes(source, index), stream);
  }
  if (!both_ordered) {
    // A frame of the CPU context has no event that could guard it while the copy runs.
    Event finished(context);
    finished.record(stream);
    finished.synchronize();
  }
}

}  // namespace

void detail::copy_plane(const Plane& source, Memory source_memory, const Plane& target, Memory target_memory,
                        std::size_t row_bytes, CUstream stream) {
  CUDA_MEMCPY2D job{};
  if (source_memory == Memory::device) {
    job.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    job.srcDevice = reinterpret_cast<CUdeviceptr>(source.data);
  } else {
    job.srcMemoryType = CU_MEMORYTYPE_HOST;
    job.srcHost = source.data;
  }
  if (target_memory == Memory::device) {
    job.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    job.dstDevice = reinterpret_cast<CUdeviceptr>(target.data);
  } else {
    job.dstMemoryType = CU_MEMORYTYPE_HOST;
    job.dstHost = target.data;
  }
  job.srcPitch = source.pitch;
  job.dstPitch = target.pitch;
  job.WidthInBytes = row_bytes;
  job.Height = target.height;
  check(cuda().cuMemcpy2DAsync(&job, stream), "copy a frame");
}

void copy(const Frame& source, Frame& target, CUstream stream) {
  if (source.format() != target.format() || source.width() != target.width() ||
      source.height() != target.height()) {
    detail::fail(ErrorCode::invalid_argument,
                 "cannot copy a {}x{} {} frame into a {}x{} {} one; use a Transform", source.width(),
                 source.height(), to_string(source.format()), target.width(), target.height(),
                 to_string(target.format()));
  }
  if (source.memory() == Memory::host && target.memory() == Memory::host) {
    copy_on_host(source, target);
  } else {
    copy_on_gpu(source, target, stream);
  }
  target.set_properties(source);
}

}  // namespace cuvio
