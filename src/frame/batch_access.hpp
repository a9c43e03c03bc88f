#pragma once

#include <memory>
#include <vector>

#include "frame/frame_buffer.hpp"

namespace cuvio::detail {

/// Frame::access() for many frames of one context, which one event then closes. Recording an event for
/// each would take the GPU as long as converting the frame does.
class BatchAccess {
 public:
  BatchAccess(const Context& context, CUstream stream) : context_(context), stream_(stream) {}
  ~BatchAccess();

  BatchAccess(const BatchAccess&) = delete;
  BatchAccess& operator=(const BatchAccess&) = delete;

  const Planes& open(const Frame& frame);

 private:
  struct Opened {
    std::shared_ptr<FrameBuffer> buffer;
    std::uint64_t at;
  };

  const Context& context_;
  CUstream stream_;
  std::vector<Opened> opened_;
};

}  // namespace cuvio::detail
