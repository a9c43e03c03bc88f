#include "cuvio/stream.hpp"

#include <utility>

#include "context/context_state.hpp"
#include "context/spare_handles.hpp"
#include "driver/cuda.hpp"

namespace cuvio {

using detail::check;
using detail::cuda;
using detail::SpareHandles;

Stream::Stream(Context context) : context_(std::move(context)) {
  if (!context_.is_gpu()) return;
  const ContextGuard guard(context_);
  handle_ = SpareHandles::of(context_).take_stream();
  if (handle_ == nullptr)
    check(cuda().cuStreamCreate(&handle_, CU_STREAM_NON_BLOCKING), "create a CUDA stream");
}

Stream::~Stream() {
  if (handle_ != nullptr) detail::release_in(context_, [this] { SpareHandles::of(context_).give(handle_); });
}

Stream::Stream(Stream&& other) noexcept
    // NOLINTNEXTLINE(performance-move-constructor-init): the emptied object keeps a usable context.
    : context_(other.context_), handle_(std::exchange(other.handle_, {})) {}

Stream& Stream::operator=(Stream&& other) noexcept {
  std::swap(context_, other.context_);
  std::swap(handle_, other.handle_);
  return *this;
}

void Stream::synchronize() const {
  if (handle_ == nullptr) return;
  Event finished = SpareHandles::event(context_);
  finished.record(handle_);
  finished.synchronize();
}

Event::Event(Context context) : context_(std::move(context)) {
  if (!context_.is_gpu()) return;
  const ContextGuard guard(context_);
  check(cuda().cuEventCreate(&handle_, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING),
        "create a CUDA event");
}

Event::Event(Context context, CUevent handle) noexcept : context_(std::move(context)), handle_(handle) {}

Event::~Event() {
  if (handle_ != nullptr) detail::release_in(context_, [this] { SpareHandles::of(context_).give(handle_); });
}

// NOLINTNEXTLINE(performance-move-constructor-init): the emptied object keeps a usable context.
Event::Event(Event&& other) noexcept : context_(other.context_), handle_(std::exchange(other.handle_, {})) {}

Event& Event::operator=(Event&& other) noexcept {
  std::swap(context_, other.context_);
  std::swap(handle_, other.handle_);
  return *this;
}

void Event::record(CUstream stream) {
  if (handle_ == nullptr) return;
  const ContextGuard guard(context_);
  check(cuda().cuEventRecord(handle_, stream), "record a CUDA event");
}

void Event::wait_on(CUstream stream) const {
  if (handle_ == nullptr) return;
  const ContextGuard guard(context_);
  check(cuda().cuStreamWaitEvent(stream, handle_, 0), "make a CUDA stream wait");
}

void Event::synchronize() const {
  if (handle_ == nullptr) return;
  const ContextGuard guard(context_);
  check(cuda().cuEventSynchronize(handle_), "wait for the GPU");
}

bool Event::done() const {
  if (handle_ == nullptr) return true;
  const ContextGuard guard(context_);
  const CUresult status = cuda().cuEventQuery(handle_);
  if (status == CUDA_ERROR_NOT_READY) return false;
  check(status, "query a CUDA event");
  return true;
}

}  // namespace cuvio
