#pragma once

#include "context/context_state.hpp"
#include "cuvio/frame_pool.hpp"

namespace cuvio::detail {

/// `frame` if the pool's context can work on it, else a copy there: an upload, or for the CPU a download.
/// Throws ErrorCode::wrong_context for another GPU's frame.
inline Frame on_device(const Frame& frame, const FramePool& pool, CUstream stream) {
  if (!pool.context().is_gpu()) return frame.to_host();
  if (frame.memory() == Memory::device) {
    require_same_context(frame.context(), pool.context(), "the frame");
    return frame;
  }
  Frame uploaded = pool.acquire(frame.format(), frame.width(), frame.height());
  copy(frame, uploaded, stream);
  return uploaded;
}

/// Opens a frame to a kernel on `stream`, or to the same code on the CPU.
inline FrameAccess open(const Frame& frame, const Context& context, CUstream stream) {
  return context.is_gpu() ? frame.access(stream) : frame.access();
}

}  // namespace cuvio::detail
