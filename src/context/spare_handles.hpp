#pragma once

#include <mutex>
#include <vector>

#include "cuvio/stream.hpp"

namespace cuvio::detail {

/// A context's unused streams and events. Making or destroying one takes the driver's lock for the whole
/// context, which holds up every other thread's calls. Safe from any thread, with the context current.
class SpareHandles {
 public:
  static SpareHandles& of(const Context& context);

  /// For an owner that records before it waits: until then, the event may stand for some earlier work.
  static Event event(Context context);

  SpareHandles() = default;
  ~SpareHandles() { clear(); }
  SpareHandles(const SpareHandles&) = delete;
  SpareHandles& operator=(const SpareHandles&) = delete;

  /// It has no work queued. Null if there is none.
  CUstream take_stream();

  /// Keeps the handle, or else destroys it.
  void give(CUstream stream);
  void give(CUevent event);

  void clear() noexcept;

 private:
  std::mutex mutex_;
  std::vector<CUstream> streams_;
  std::vector<CUevent> events_;
};

}  // namespace cuvio::detail
