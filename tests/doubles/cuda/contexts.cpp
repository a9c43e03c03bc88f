#include <string>

#include "cuda/driver.hpp"

using namespace cuvio::doubles;
using namespace cuvio::doubles::cuda;

namespace {

void close_context(Driver& self, CUcontext handle) {
  for (const auto& [kind, count] : self.census(handle)) {
    self.violation("leaked " + std::to_string(count) + " x " + kind);
  }
  self.deactivate(handle);
}

CUresult create_context(const char* name, CUcontext* handle, unsigned flags, CUdevice device) {
  return call(name, [&](Driver& self) {
    self.check_device(device);
    *handle = self.add(self.contexts, {.device = device, .flags = flags});
    self.activate(*handle);
    thread_stack().push_back(*handle);
    if (watched()) ++self.contexts_created;
  });
}

Context& current_context(Driver& self) { return self.context(self.current()); }

Clock all_work_of(Driver& self, CUcontext handle) {
  Clock work = self.context(handle).default_stream.clock;
  work.join(self.context(handle).destroyed_streams);
  for (const auto& [stream_handle, stream] : self.streams) {
    if (stream.context == handle) work.join(stream.clock);
  }
  return work;
}

}  // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return call(__func__, [&](Driver& self) {
    ++self.primary(device).retains;
    *handle = self.primaries.at(static_cast<std::size_t>(device));
    self.activate(*handle);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return release_call(__func__, [&](Driver& self) {
    Context& context = self.primary(device);
    require(context.retains > 0, CUDA_ERROR_INVALID_CONTEXT, "more releases than retains");
    if (--context.retains == 0) close_context(self, self.primaries.at(static_cast<std::size_t>(device)));
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return call(__func__, [&](Driver& self) {
    self.primary(device).flags = 0;
    self.deactivate(self.primaries.at(static_cast<std::size_t>(device)));
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return call(__func__, [&](Driver& self) { self.primary(device).flags = flags; });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return call(__func__, [&](Driver& self) {
    *flags = self.primary(device).flags;
    *active = self.primary(device).active ? 1 : 0;
  });
}

CUresult cuCtxCreate(CUcontext* handle, CUctxCreateParams*, unsigned flags, CUdevice device) {
  return create_context(__func__, handle, flags, device);
}

extern "C" CUresult cuCtxCreate_v2(CUcontext* handle, unsigned flags, CUdevice device) {
  return create_context(__func__, handle, flags, device);
}

CUresult cuCtxDestroy(CUcontext handle) {
  return release_call(__func__, [&](Driver& self) {
    require(!self.context(handle).primary, CUDA_ERROR_INVALID_CONTEXT, "destroys a primary context");
    close_context(self, handle);
    self.contexts.erase(handle);
    if (!thread_stack().empty() && thread_stack().back() == handle) thread_stack().pop_back();
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return call(__func__, [&](Driver& self) {
    self.context(handle);
    thread_stack().push_back(handle);
  });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return release_call(__func__, [&](Driver&) {
    require(!thread_stack().empty(), CUDA_ERROR_INVALID_CONTEXT, "pops an empty stack");
    if (handle != nullptr) *handle = thread_stack().back();
    thread_stack().pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return call(__func__, [&](Driver& self) {
    self.note(Habit::set_current);
    if (handle != nullptr) self.context(handle);
    if (!thread_stack().empty()) thread_stack().pop_back();
    if (handle != nullptr) thread_stack().push_back(handle);
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return call(__func__, [&](Driver&) { *handle = thread_stack().empty() ? nullptr : thread_stack().back(); });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return call(__func__, [&](Driver& self) { *device = current_context(self).device; });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return call(__func__, [&](Driver& self) { *flags = current_context(self).flags; });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return call(__func__, [&](Driver& self) { current_context(self).flags = flags; });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return call(__func__, [&](Driver& self) {
    const Context& context = handle != nullptr ? self.context(handle) : current_context(self);
    if (!context.active) throw Refusal{CUDA_ERROR_CONTEXT_IS_DESTROYED};
    *id = context.id;
  });
}

CUresult cuCtxSetLimit(CUlimit, size_t) {
  return call(__func__, [&](Driver& self) { self.current(); });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return call(__func__, [&](Driver& self) {
    self.current();
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -5;
  });
}

CUresult cuCtxSynchronize() {
  return call(__func__, [&](Driver& self) {
    self.timeline.wait_for(all_work_of(self, self.current()));
    self.note(Habit::context_synchronize);
  });
}

extern "C" CUresult cuCtxRecordEvent(CUcontext handle, CUevent event) {
  return call(__func__,
              [&](Driver& self) { self.own(self.events, event).clock = all_work_of(self, handle); });
}

// It touches nothing but the thread's own state, so it is neither counted nor made to fail.
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  std::swap(current, *mode);
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return call(__func__, [&](Driver& self) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    Context& context = current_context(self);
    if (!self.settings.peer_access || self.context(peer).device == context.device) {
      throw Refusal{CUDA_ERROR_PEER_ACCESS_UNSUPPORTED};
    }
    if (!context.peers.insert(peer).second) throw Refusal{CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED};
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return call(__func__, [&](Driver& self) {
    if (current_context(self).peers.erase(peer) == 0) throw Refusal{CUDA_ERROR_PEER_ACCESS_NOT_ENABLED};
  });
}

// FFmpeg binds these three by their names from before CUDA 11.
#undef cuDevicePrimaryCtxRelease
#undef cuDevicePrimaryCtxReset
#undef cuDevicePrimaryCtxSetFlags
extern "C" {
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return cuDevicePrimaryCtxRelease_v2(device); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return cuDevicePrimaryCtxReset_v2(device); }
CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return cuDevicePrimaryCtxSetFlags_v2(device, flags);
}
}
