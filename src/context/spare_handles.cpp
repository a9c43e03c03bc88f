#include "context/spare_handles.hpp"

#include <utility>

#include "context/context_state.hpp"
#include "driver/cuda.hpp"

namespace cuvio::detail {
namespace {

constexpr std::size_t max_spare_streams = 128;
constexpr std::size_t max_spare_events = 2048;

template <class Handle>
Handle take_last(std::mutex& mutex, std::vector<Handle>& spares) {
  const std::lock_guard lock(mutex);
  if (spares.empty()) return nullptr;
  const Handle handle = spares.back();
  spares.pop_back();
  return handle;
}

template <class Handle>
bool keep(std::mutex& mutex, std::vector<Handle>& spares, Handle handle, std::size_t most) {
  const std::lock_guard lock(mutex);
  if (spares.size() == most) return false;
  spares.push_back(handle);
  return true;
}

}  // namespace

SpareHandles& SpareHandles::of(const Context& context) {
  return ContextState::of(context).resource<SpareHandles>();
}

Event SpareHandles::event(Context context) {
  if (context.is_gpu()) {
    SpareHandles& spares = of(context);
    if (CUevent handle = take_last(spares.mutex_, spares.events_)) return {std::move(context), handle};
  }
  return Event(std::move(context));
}

CUstream SpareHandles::take_stream() { return take_last(mutex_, streams_); }

void SpareHandles::give(CUstream stream) {
  // Work that is still queued would hold up the next owner's.
  const bool is_idle = cuda().cuStreamQuery(stream) == CUDA_SUCCESS;
  if (!is_idle || !keep(mutex_, streams_, stream, max_spare_streams)) cuda().cuStreamDestroy(stream);
}

void SpareHandles::give(CUevent event) {
  if (!keep(mutex_, events_, event, max_spare_events)) cuda().cuEventDestroy(event);
}

void SpareHandles::clear() noexcept {
  while (CUstream stream = take_last(mutex_, streams_)) cuda().cuStreamDestroy(stream);
  while (CUevent event = take_last(mutex_, events_)) cuda().cuEventDestroy(event);
}

}  // namespace cuvio::detail
