#include "driver/cuda.hpp"

#include <string>

#include "base/fail.hpp"
#include "driver/shared_library.hpp"

namespace cuvio::detail {
namespace {

// Machine code from one CUDA release loads under any driver of the same major version, or a later one.
constexpr int needed_major = CUVIO_KERNELS_CUDA_MAJOR;
constexpr int needed_driver = needed_major >= 13 ? 580 : needed_major == 12 ? 525 : 450;

std::string describe(const CudaApi& api, CUresult status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.cuGetErrorName(status, &name) != CUDA_SUCCESS ||
      api.cuGetErrorString(status, &text) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(status));
  }
  return fmt::format("{} ({})", text, name);
}

std::string why_init_failed(const CudaApi& api, CUresult status) {
  switch (status) {
    case CUDA_ERROR_NO_DEVICE:
      return "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_STUB_LIBRARY:
      return "libcuda.so.1 is the toolkit's stub; take its stubs folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "the NVIDIA kernel module and libcuda.so.1 differ in version; reboot after a driver update";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "the NVIDIA driver does not start; if this process was forked after CUDA had started, spawn it";
    default:
      return fmt::format("the NVIDIA driver does not start: {}", describe(api, status));
  }
}

int version_of(const CudaApi& api) {
  int version = 0;
  if (const CUresult status = api.cuDriverGetVersion(&version); status != CUDA_SUCCESS) {
    throw Error(ErrorCode::unavailable, why_init_failed(api, status), status);
  }
  return version;
}

CudaApi load() {
  const SharedLibrary library("libcuda.so.1",
                              "no NVIDIA driver is installed, or the container was given no GPU");
  CudaApi api;
#define CUVIO_BIND(name) library.bind(api.name, CUVIO_SYMBOL_NAME(name));
  CUVIO_CUDA_FUNCTIONS(CUVIO_BIND)
#undef CUVIO_BIND
  library.bind(api.cuThreadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode");
  library.bind_if_present(api.cuCtxGetId, "cuCtxGetId");
  library.bind_if_present(api.cuCtxSetFlags, "cuCtxSetFlags");
  library.bind_if_present(api.cuCtxRecordEvent, "cuCtxRecordEvent");

  if (const int version = version_of(api); version / 1000 < needed_major) {
    fail(ErrorCode::unavailable,
         "the NVIDIA driver is too old: it supports CUDA {}.{}, and this build needs CUDA {}; install "
         "driver {} or later, or name an older nvcc in CUVIO_KERNELS_NVCC",
         version / 1000, version % 1000 / 10, needed_major, needed_driver);
  }
  if (const CUresult status = api.cuInit(0); status != CUDA_SUCCESS) {
    throw Error(ErrorCode::unavailable, why_init_failed(api, status), status);
  }
  return api;
}

CudaApi start() {
  // Marked first: a child that is forked meanwhile would wait for ever for this thread to finish.
  set_driver_started(true);
  try {
    const CudaApi api = load();
    stop_driver_calls_at_exit();
    return api;
  } catch (...) {
    set_driver_started(false);
    throw;
  }
}

ErrorCode code_for(CUresult status) {
  switch (status) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return ErrorCode::out_of_memory;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
      return ErrorCode::unsupported;
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
      return ErrorCode::context_lost;
    default:
      return ErrorCode::cuda;
  }
}

}  // namespace

const CudaApi& cuda() {
  if (in_forked_child()) {
    fail(ErrorCode::context_lost,
         "CUDA cannot be used in a process that was forked after CUDA had started; fork earlier, or spawn");
  }
  // A load that throws is tried again at the next call.
  static const CudaApi api = start();
  return api;
}

int cuda_driver_version() { return version_of(cuda()); }

void throw_cuda_error(CUresult status, std::string_view action) {
  const char* const remedy =
      status == CUDA_ERROR_OUT_OF_MEMORY ? "; release frames, or end other work on the GPU" : "";
  throw Error(code_for(status), fmt::format("cannot {}: {}{}", action, describe(cuda(), status), remedy),
              status);
}

}  // namespace cuvio::detail
