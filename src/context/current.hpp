#pragma once

#include "driver/cuda.hpp"

namespace cuvio::detail {

/// Returns whether there is something to pop: a null handle stands for the CPU.
inline bool push_context(CUcontext handle) {
  if (handle == nullptr) return false;
  check(cuda().cuCtxPushCurrent(handle), "make the CUDA context current");
  return true;
}

inline void pop_context() noexcept {
  CUcontext popped = nullptr;
  if (!in_forked_child()) cuda().cuCtxPopCurrent(&popped);
}

/// ContextGuard for a bare handle, where no Context exists yet or any longer.
class Current {
 public:
  explicit Current(CUcontext handle) : pushed_(push_context(handle)) {}
  ~Current() {
    if (pushed_) pop_context();
  }

  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  bool pushed_;
};

}  // namespace cuvio::detail
