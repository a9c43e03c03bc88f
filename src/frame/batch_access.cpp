#include "frame/batch_access.hpp"

#include "context/spare_handles.hpp"
#include "driver/lifetime.hpp"

namespace cuvio::detail {

std::shared_ptr<Event> EventPool::acquire() {
  struct Loan {
    std::shared_ptr<Idle> home;
    std::list<Event> event;

    ~Loan() {
      if (in_forked_child()) return;
      const std::lock_guard lock(home->mutex);
      home->events.splice(home->events.end(), event);
    }
  };
  const auto loan = std::make_shared<Loan>();
  loan->home = idle_;
  if (const std::lock_guard lock(idle_->mutex); !idle_->events.empty())
    loan->event.splice(loan->event.end(), idle_->events, idle_->events.begin());
  if (loan->event.empty()) loan->event.push_back(SpareHandles::event(context_));
  return {loan, &loan->event.front()};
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
