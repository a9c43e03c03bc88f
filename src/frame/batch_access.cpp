#include "frame/batch_access.hpp"

#include "context/spare_handles.hpp"

namespace cuvio::detail {

const Planes& BatchAccess::open(const Frame& frame) {
  const std::shared_ptr<FrameBuffer>& buffer = FrameBuffer::of(frame);
  if (context_.is_gpu()) {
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
      finished = std::make_shared<Event>(SpareHandles::event(context_));
      finished->record(stream_);
    } catch (...) {
      finished = nullptr;  // Each frame records its own, and keeps the error if that fails too.
    }
  }
  for (const Opened& opened : opened_) opened.buffer->close(stream_, opened.at, finished);
}

}  // namespace cuvio::detail
