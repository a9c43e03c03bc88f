#include "frame/batch_access.hpp"

namespace cuvio::detail {

std::shared_ptr<Event> EventPool::acquire() {
  const std::lock_guard lock(mutex_);
  for (std::size_t tried = 0; tried < events_.size(); ++tried) {
    const std::shared_ptr<Event>& event = events_[next_++ % events_.size()];
    if (event.use_count() == 1) return event;
  }
  return events_.emplace_back(std::make_shared<Event>(context_));
}

const Planes& BatchAccess::open(const Frame& frame) {
  const std::shared_ptr<FrameBuffer>& buffer = FrameBuffer::of(frame);
  if (events_.context().is_gpu()) {
    opened_.push_back({buffer, buffer->open(stream_)});
  } else {
    buffer->synchronize();
  }
  return buffer->planes();
}

BatchAccess::~BatchAccess() {
  std::shared_ptr<Event> finished;
  if (opened_.size() > 1) {
    try {
      finished = events_.acquire();
      finished->record(stream_);
    } catch (...) {
      finished = nullptr;  // Each frame records its own, and keeps the error if that fails too.
    }
  }
  for (const Opened& opened : opened_) opened.buffer->close(stream_, opened.at, finished);
}

}  // namespace cuvio::detail
