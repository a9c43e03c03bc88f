#pragma once

// What another module of the process does with CUDA, past the library.

#include <chrono>
#include <cstddef>

#include "cuvio/context.hpp"

namespace cuvio::test {

/// A context from cuCtxCreate, current on no thread.
class CreatedContext {
 public:
  explicit CreatedContext(int device = 0);
  ~CreatedContext();
  CreatedContext(const CreatedContext&) = delete;
  CreatedContext& operator=(const CreatedContext&) = delete;

  CUcontext handle() const { return handle_; }

 private:
  CUcontext handle_ = nullptr;
};

/// Queues a kernel that runs for `time`, so that work which fails to wait for the stream overtakes it.
/// With many `blocks`, of 1,024 threads each, it fills the card for several times as long.
void keep_busy(const Context& context, CUstream stream, std::chrono::milliseconds time, unsigned blocks = 1);

/// What cudaDeviceReset does.
void reset_device(int device);

/// The context that device memory belongs to.
CUcontext owner_of(const void* address);

}  // namespace cuvio::test
