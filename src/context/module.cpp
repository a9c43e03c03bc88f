#include "context/module.hpp"

#include "base/fail.hpp"

namespace cuvio::detail {
namespace {

int current_architecture() {
  constexpr std::string_view action = "tell the GPU's compute capability";
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  check(cuda().cuCtxGetDevice(&device), action);
  check(cuda().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device), action);
  check(cuda().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device), action);
  return 10 * major + minor;
}

}  // namespace

std::string why_no_kernels(int architecture, int cuda_major) {
  const std::string capability = fmt::format("{}.{}", architecture / 10, architecture % 10);
  if (architecture < 61) {
    return fmt::format(
        "this GPU is too old for cuvio's kernels: its compute capability is {}, and they need 6.1; "
        "use another GPU, or the CPU",
        capability);
  }
  const std::string remedy =
      architecture < 75 && cuda_major >= 13
          ? "CUDA 13 cannot build them, so use the wheel, or name CUDA 12's nvcc in CUVIO_KERNELS_NVCC"
          : fmt::format("add {} to CUVIO_CUDA_ARCHITECTURES", architecture);
  return fmt::format("cuvio was built without kernels for this GPU, of compute capability {}; {}", capability,
                     remedy);
}

Module::Module(const void* fatbin) {
  CUmodule loaded = nullptr;
  const CUresult status = cuda().cuModuleLoadData(&loaded, fatbin);
  if (status == CUDA_ERROR_NO_BINARY_FOR_GPU)
    throw Error(ErrorCode::unsupported, why_no_kernels(current_architecture(), CUVIO_KERNELS_CUDA_MAJOR),
                status);
  check(status, "load the kernels");
  module_.reset(loaded);
}

void Module::Unload::operator()(CUmodule module) const noexcept {
  if (!in_forked_child()) cuda().cuModuleUnload(module);
}

CUfunction Module::kernel(const char* name) const {
  CUfunction function = nullptr;
  check(cuda().cuModuleGetFunction(&function, module_.get(), name), "find a kernel");
  return function;
}

CUfunction Module::optional_kernel(const char* name) const {
  CUfunction function = nullptr;
  const CUresult status = cuda().cuModuleGetFunction(&function, module_.get(), name);
  if (status == CUDA_ERROR_NOT_FOUND) return nullptr;
  check(status, "find a kernel");
  return function;
}

void launch(CUfunction kernel, const LaunchShape& shape, const void* argument, CUstream stream) {
  void* arguments[] = {const_cast<void*>(argument)};
  check(cuda().cuLaunchKernel(kernel, shape.blocks, shape.block_rows, 1, shape.threads, 1, 1,
                              shape.shared_bytes, stream, arguments, nullptr),
        "launch a kernel");
}

}  // namespace cuvio::detail
