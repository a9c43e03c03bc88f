#pragma once

#include "cuvio/context.hpp"

namespace cuvio {

namespace detail {
class SpareHandles;
}

/// Owns a non-blocking CUDA stream. It converts to the CUstream (cudaStream_t) that the library's
/// functions take, so the application's own streams serve as well. On the CPU it is a null stream.
/// Safe from any thread. Destruction does not wait: queued work still finishes.
class CUVIO_API Stream {
 public:
  explicit Stream(Context context);
  ~Stream();
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;

  const Context& context() const noexcept { return context_; }
  CUstream handle() const noexcept { return handle_; }
  operator CUstream() const noexcept { return handle_; }

  /// Sleeps, where cuStreamSynchronize would spin, until the work queued so far is done.
  void synchronize() const;

 private:
  Context context_;
  CUstream handle_ = nullptr;
};

/// Owns a CUDA event whose waits sleep. Before its first record(), and on the CPU, it counts as done.
/// Safe from any thread.
class CUVIO_API Event {
 public:
  explicit Event(Context context);
  ~Event();
  Event(Event&& other) noexcept;
  Event& operator=(Event&& other) noexcept;

  CUevent handle() const noexcept { return handle_; }

  /// Makes the event stand for the work queued on `stream` so far.
  void record(CUstream stream);

  /// Makes work queued on `stream` from now on wait for the event. The host does not wait.
  void wait_on(CUstream stream) const;

  /// Sleeps until the event is done.
  void synchronize() const;

  bool done() const;

 private:
  friend class detail::SpareHandles;
  Event(Context context, CUevent handle) noexcept;

  Context context_;
  CUevent handle_ = nullptr;
};

}  // namespace cuvio
