#pragma once

#include <cuda.h>

#include <string_view>

#include "driver/lifetime.hpp"

// cuda.h maps many of these names to versioned ones, in the table and at its callers alike.
#define CUVIO_CUDA_FUNCTIONS(X) \
  X(cuInit)                     \
  X(cuDriverGetVersion)         \
  X(cuGetErrorName)             \
  X(cuGetErrorString)           \
  X(cuDeviceGet)                \
  X(cuDeviceGetCount)           \
  X(cuDeviceGetName)            \
  X(cuDeviceGetAttribute)       \
  X(cuDeviceTotalMem)           \
  X(cuDevicePrimaryCtxRetain)   \
  X(cuDevicePrimaryCtxRelease)  \
  X(cuDevicePrimaryCtxGetState) \
  X(cuDevicePrimaryCtxSetFlags) \
  X(cuDeviceCanAccessPeer)      \
  X(cuCtxGetCurrent)            \
  X(cuCtxGetDevice)             \
  X(cuCtxGetFlags)              \
  X(cuCtxSynchronize)           \
  X(cuCtxEnablePeerAccess)      \
  X(cuCtxDisablePeerAccess)     \
  X(cuCtxPushCurrent)           \
  X(cuCtxPopCurrent)            \
  X(cuStreamCreate)             \
  X(cuStreamCreateWithPriority) \
  X(cuStreamDestroy)            \
  X(cuStreamGetCtx)             \
  X(cuStreamQuery)              \
  X(cuStreamWaitEvent)          \
  X(cuEventCreate)              \
  X(cuEventDestroy)             \
  X(cuEventRecord)              \
  X(cuEventQuery)               \
  X(cuEventSynchronize)         \
  X(cuMemAlloc)                 \
  X(cuMemFree)                  \
  X(cuMemHostAlloc)             \
  X(cuMemFreeHost)              \
  X(cuMemGetInfo)               \
  X(cuMemcpy2DAsync)            \
  X(cuMemcpy3DPeerAsync)        \
  X(cuMemcpyHtoDAsync)          \
  X(cuMemcpyDtoHAsync)          \
  X(cuMemsetD8Async)            \
  X(cuPointerGetAttribute)      \
  X(cuModuleLoadData)           \
  X(cuModuleUnload)             \
  X(cuModuleGetFunction)        \
  X(cuFuncSetAttribute)         \
  X(cuLaunchKernel)

namespace cuvio::detail {

/// The functions of libcuda.so.1 that the library uses.
struct CudaApi {
#define CUVIO_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  CUVIO_CUDA_FUNCTIONS(CUVIO_DECLARE)
#undef CUVIO_DECLARE

  // Null where the driver is older than CUDA 12.0, 12.1 and 12.5, in this order.
  CUresult (*cuCtxGetId)(CUcontext, unsigned long long*) = nullptr;
  CUresult (*cuCtxSetFlags)(unsigned) = nullptr;
  CUresult (*cuCtxRecordEvent)(CUcontext, CUevent) = nullptr;

  CUresult (*cuThreadExchangeStreamCaptureMode)(CUstreamCaptureMode*) = nullptr;
};

/// Loads and starts the driver at the first call. Throws ErrorCode::unavailable with the reason if that
/// fails, and ErrorCode::context_lost in a child that was forked after it.
const CudaApi& cuda();

/// The newest CUDA version that the driver supports, as 1000 * major + 10 * minor.
int cuda_driver_version();

[[noreturn]] void throw_cuda_error(CUresult status, std::string_view action);

/// `action` completes "cannot ...", as in "allocate frame memory".
inline void check(CUresult status, std::string_view action) {
  if (status != CUDA_SUCCESS) throw_cuda_error(status, action);
}

}  // namespace cuvio::detail
