#include "context/application.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdint>

#include "context/context_state.hpp"
#include "driver/cuda.hpp"

namespace cuvio::test {
namespace {

using detail::check;
using detail::cuda;

/// Calls a function that the library must not have in its table.
template <class... Arguments>
CUresult call(const char* name, Arguments... arguments) {
  cuda();
  void* const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  return reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...);
}

constexpr const char* busy_ptx = R"(
.version 7.0
.target sm_52
.address_size 64
.visible .entry busy(.param .u64 nanoseconds) {
  .reg .u64 now, end;
  .reg .pred early;
  ld.param.u64 end, [nanoseconds];
  mov.u64 now, %globaltimer;
  add.u64 end, end, now;
again:
  mov.u64 now, %globaltimer;
  setp.lt.u64 early, now, end;
  @early bra again;
  ret;
})";

struct BusyKernel {
  BusyKernel() {
    check(cuda().cuModuleLoadData(&module, busy_ptx), "load the busy kernel");
    check(cuda().cuModuleGetFunction(&function, module, "busy"), "find the busy kernel");
  }
  ~BusyKernel() { cuda().cuModuleUnload(module); }

  CUmodule module = nullptr;
  CUfunction function = nullptr;
};

}  // namespace

CreatedContext::CreatedContext(int device) {
  check(call("cuCtxCreate_v2", &handle_, 0U, device), "create a context");
  cuda().cuCtxPopCurrent(&handle_);
}

CreatedContext::~CreatedContext() { call("cuCtxDestroy_v2", handle_); }

void keep_busy(const Context& context, CUstream stream, std::chrono::milliseconds time, unsigned blocks) {
  const ContextGuard guard(context);
  std::uint64_t nanoseconds = std::chrono::nanoseconds(time).count();
  std::array<void*, 1> parameters{&nanoseconds};
  const BusyKernel& kernel = detail::ContextState::of(context).resource<BusyKernel>();
  check(
      cuda().cuLaunchKernel(kernel.function, blocks, 1, 1, 1024, 1, 1, 0, stream, parameters.data(), nullptr),
      "launch the busy kernel");
}

void reset_device(int device) { check(call("cuDevicePrimaryCtxReset_v2", device), "reset the device"); }

CUcontext owner_of(const void* address) {
  CUcontext owner = nullptr;
  check(cuda().cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT,
                                     reinterpret_cast<CUdeviceptr>(address)),
        "look up a pointer's context");
  return owner;
}

}  // namespace cuvio::test
