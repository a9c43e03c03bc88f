#pragma once

#include <memory>
#include <string>

#include "driver/cuda.hpp"

namespace cuvio::detail {

/// What to do where kernels from that version of CUDA do not load on a GPU of that architecture, such as 86.
std::string why_no_kernels(int architecture, int cuda_major);

/// The kernels of one fatbin, loaded into the current context. Keep it among that context's resources.
class Module {
 public:
  explicit Module(const void* fatbin);

  CUfunction kernel(const char* name) const;

  /// Null for a kernel that was not built for this GPU.
  CUfunction optional_kernel(const char* name) const;

 private:
  struct Unload {
    void operator()(CUmodule module) const noexcept;
  };

  std::unique_ptr<CUmod_st, Unload> module_;
};

struct LaunchShape {
  int blocks;
  int block_rows;
  int threads;
  int shared_bytes = 0;
};

/// Launches a kernel that takes one argument. Its context must be current.
void launch(CUfunction kernel, const LaunchShape& shape, const void* argument, CUstream stream);

}  // namespace cuvio::detail
