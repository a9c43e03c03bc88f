#include "frame/copy.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "context/spare_handles.hpp"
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

void sleep_until_done(const Context& context, CUstream stream) {
  Event finished = detail::SpareHandles::event(context);
  finished.record(stream);
  finished.synchronize();
}

/// Makes `waiter` wait for the work queued so far on a stream of `context`.
void order_after(const Context& context, CUstream stream, const Context& waiting_context, CUstream waiter) {
  Event reached = detail::SpareHandles::event(context);
  reached.record(stream);
  const ContextGuard guard(waiting_context);
  detail::check(detail::cuda().cuStreamWaitEvent(waiter, reached.handle(), 0), "make a CUDA stream wait");
}

/// Queues the copy of all planes. `pageable` says that one side is the CPU context's.
void copy_planes(const Frame& source, const Context& context, const detail::Planes& target,
                 Memory target_memory, bool pageable, CUstream stream) {
  const ContextGuard guard(context);
  const FrameAccess from = source.access(stream);
  // The driver would spin until the stream has caught up, before it writes to pageable memory.
  if (pageable && target_memory == Memory::host) sleep_until_done(context, stream);
  for (int index = 0; index < plane_count(source.format()); ++index) {
    detail::copy_plane(from.plane(index), source.memory(), target[index], target_memory,
                       row_bytes(source, index), stream);
  }
  // A frame of the CPU context has no event that could guard it while the copy runs.
  if (pageable) sleep_until_done(context, stream);
}

const Context& context_of_device_side(const Frame& source, const Frame& target) {
  return target.memory() == Memory::device ? target.context() : source.context();
}

void copy_on_gpu(const Frame& source, const Frame& target, CUstream stream) {
  const bool pageable = !source.context().is_gpu() || !target.context().is_gpu();
  if (!pageable) detail::require_same_context(target.context(), source.context(), "the copy's target");
  const FrameAccess to = target.access(stream);
  copy_planes(source, context_of_device_side(source, target), detail::FrameBuffer::of(target)->planes(),
              target.memory(), pageable, stream);
}

/// Fills in what CUDA_MEMCPY2D and CUDA_MEMCPY3D_PEER have in common.
template <class Job>
Job job_for(const Plane& source, Memory source_memory, const Plane& target, Memory target_memory,
            std::size_t row_bytes) {
  Job job{};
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
  return job;
}

void copy_plane_between(const Frame& source, const Frame& target, int index, CUstream stream) {
  const auto plane = [&](const Frame& frame) { return detail::FrameBuffer::of(frame)->planes()[index]; };
  if (source.memory() == Memory::host || target.memory() == Memory::host) {  // Pinned for every context.
    return detail::copy_plane(plane(source), source.memory(), plane(target), target.memory(),
                              row_bytes(source, index), stream);
  }
  auto job = job_for<CUDA_MEMCPY3D_PEER>(plane(source), Memory::device, plane(target), Memory::device,
                                         row_bytes(source, index));
  job.srcContext = source.context().handle();
  job.dstContext = target.context().handle();
  job.srcHeight = job.dstHeight = job.Height;
  job.Depth = 1;
  detail::check(detail::cuda().cuMemcpy3DPeerAsync(&job, stream), "copy a frame between contexts");
}

/// A frame's event can be recorded only in its own context, so each side has a stream. One does the work,
/// and the other waits beside it.
void copy_between_contexts(const Frame& source, const Frame& target) {
  const bool on_target = target.memory() == Memory::device;
  const Frame& near = on_target ? target : source;
  const Frame& far = on_target ? source : target;
  const Stream working(near.context());
  const Stream waiting(far.context());
  const FrameAccess near_pixels = near.access(working);
  const FrameAccess far_pixels = far.access(waiting);
  order_after(far.context(), waiting, near.context(), working);
  const ContextGuard guard(near.context());
  for (int index = 0; index < plane_count(source.format()); ++index) {
    copy_plane_between(source, target, index, working);
    order_after(near.context(), working, far.context(), waiting);  // Each time, in case the next one fails.
  }
}

bool both_on_host(const Frame& source, const Frame& target) {
  return source.memory() == Memory::host && target.memory() == Memory::host;
}

void require_same_shape(const Frame& source, const Frame& target) {
  if (source.format() != target.format() || source.width() != target.width() ||
      source.height() != target.height()) {
    detail::fail(ErrorCode::invalid_argument,
                 "cannot copy a {}x{} {} frame into a {}x{} {} one; use a Transform", source.width(),
                 source.height(), to_string(source.format()), target.width(), target.height(),
                 to_string(target.format()));
  }
}

}  // namespace

void detail::copy_plane(const Plane& source, Memory source_memory, const Plane& target, Memory target_memory,
                        std::size_t row_bytes, CUstream stream) {
  const auto job = job_for<CUDA_MEMCPY2D>(source, source_memory, target, target_memory, row_bytes);
  check(cuda().cuMemcpy2DAsync(&job, stream), "copy a frame");
}

void detail::copy_to_device(const Frame& source, const Context& context, const Planes& target,
                            CUstream stream) {
  copy_planes(source, context, target, Memory::device, !source.context().is_gpu(), stream);
}

void copy(const Frame& source, Frame& target, CUstream stream) {
  require_same_shape(source, target);
  if (both_on_host(source, target)) {
    copy_on_host(source, target);
  } else {
    copy_on_gpu(source, target, stream);
  }
  target.set_properties(source);
}

void transfer(const Frame& source, Frame& target) {
  if (both_on_host(source, target)) return copy(source, target, nullptr);
  if (source.context() == target.context() || !source.context().is_gpu() || !target.context().is_gpu()) {
    return copy(source, target, Stream(context_of_device_side(source, target)));
  }
  require_same_shape(source, target);
  copy_between_contexts(source, target);
  target.set_properties(source);
}

}  // namespace cuvio
