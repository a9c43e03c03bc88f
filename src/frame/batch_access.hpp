#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "frame/frame_buffer.hpp"

namespace cuvio::detail {

/// Events that are used again once no frame refers to them. Safe from several threads at once.
class EventPool {
 public:
  explicit EventPool(Context context) : context_(std::move(context)) {}

  const Context& context() const noexcept { return context_; }
  std::shared_ptr<Event> acquire();

 private:
  Context context_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Event>> events_;
  std::size_t next_ = 0;
};

/// Frame::access() for many frames of the pool's context, which one event then closes. Recording an event for
/// each would take the GPU as long as converting the frame does.
class BatchAccess {
 public:
  BatchAccess(EventPool& events, CUstream stream) : events_(events), stream_(stream) {}
  ~BatchAccess();

  BatchAccess(const BatchAccess&) = delete;
  BatchAccess& operator=(const BatchAccess&) = delete;

  const Planes& open(const Frame& frame);

 private:
  struct Opened {
    std::shared_ptr<FrameBuffer> buffer;
    std::uint64_t at;
  };

  EventPool& events_;
  CUstream stream_;
  std::vector<Opened> opened_;
};

}  // namespace cuvio::detail
