#include "context/module.hpp"

#include "cuvio/error.hpp"

namespace cuvio::detail {

Module::Module(const void* fatbin) {
  CUmodule loaded = nullptr;
  const CUresult status = cuda().cuModuleLoadData(&loaded, fatbin);
  if (status == CUDA_ERROR_NO_BINARY_FOR_GPU) {
    throw Error(
        ErrorCode::unsupported,
        "cuvio was built without kernels for this GPU; add its architecture to CUVIO_CUDA_ARCHITECTURES",
        status);
  }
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
