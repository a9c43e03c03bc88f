#include "cuda/driver.hpp"

using namespace cuvio::doubles;
using namespace cuvio::doubles::cuda;

namespace {

template <class StreamOrEvent>
void query(Driver& self, StreamOrEvent& work) {
  if (!self.timeline.host().includes(work.clock) && work.queries++ < self.settings.busy_queries) {
    throw Refusal{CUDA_ERROR_NOT_READY};
  }
  self.timeline.wait_for(work.clock);
}

CUresult create_stream(const char* name, CUstream* handle, unsigned flags) {
  return call(name, [&](Driver& self) {
    require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE, "unknown flags");
    *handle = self.add(self.streams, {.context = self.current(), .flags = flags});
  });
}

// Host functions run at once, on the caller's thread.
CUresult catch_up(const char* name, CUstream stream) {
  return call(name, [&](Driver& self) { self.timeline.wait_for(self.queue(stream).clock); });
}

}  // namespace

CUresult cuStreamCreate(CUstream* handle, unsigned flags) { return create_stream(__func__, handle, flags); }

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int) {
  return create_stream(__func__, handle, flags);
}

CUresult cuStreamDestroy(CUstream handle) {
  return release_call(__func__, [&](Driver& self) {
    self.context(self.current()).destroyed_streams.join(self.own(self.streams, handle).clock);
    self.streams.erase(handle);
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return call(__func__, [&](Driver& self) {
    const auto found = self.streams.find(handle);
    *context = found != self.streams.end() ? found->second.context : self.stream(handle).context;
  });
}

CUresult cuStreamGetFlags(CUstream handle, unsigned* flags) {
  return call(__func__, [&](Driver& self) { *flags = self.stream(handle).flags; });
}

CUresult cuStreamQuery(CUstream handle) {
  return call(__func__, [&](Driver& self) { query(self, self.stream(handle)); });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return call(__func__, [&](Driver& self) {
    self.timeline.wait_for(self.queue(handle).clock);
    self.note(Habit::spinning_wait);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return call(__func__,
              [&](Driver& self) { self.queue(stream).clock.join(self.find(self.events, event).clock); });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  const CUresult status = catch_up(__func__, stream);
  if (status == CUDA_SUCCESS) function(data);
  return status;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned) {
  const CUresult status = catch_up(__func__, stream);
  if (status == CUDA_SUCCESS) callback(stream, status, data);
  return status;
}

CUresult cuEventCreate(CUevent* handle, unsigned flags) {
  return call(__func__, [&](Driver& self) {
    *handle = self.add(self.events, {.context = self.current(), .flags = flags});
  });
}

CUresult cuEventDestroy(CUevent handle) {
  return release_call(__func__, [&](Driver& self) { self.destroy(self.events, handle); });
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return call(__func__, [&](Driver& self) {
    Event& event = self.own(self.events, handle);
    event.clock = self.queue(stream).clock;
    event.queries = 0;
  });
}

CUresult cuEventQuery(CUevent handle) {
  return call(__func__, [&](Driver& self) { query(self, self.own(self.events, handle)); });
}

CUresult cuEventSynchronize(CUevent handle) {
  return call(__func__, [&](Driver& self) {
    const Event& event = self.own(self.events, handle);
    if ((event.flags & CU_EVENT_BLOCKING_SYNC) == 0) self.note(Habit::spinning_wait);
    self.timeline.wait_for(event.clock);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call(__func__, [&](Driver& self) {
    const unsigned flags = self.own(self.events, start).flags | self.own(self.events, end).flags;
    require((flags & CU_EVENT_DISABLE_TIMING) == 0, CUDA_ERROR_INVALID_HANDLE, "timing is disabled");
    *milliseconds = 0;
  });
}
