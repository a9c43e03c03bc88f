#pragma once

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "driver/cuda.hpp"

namespace cuvio::detail {

/// Keeps exit() from tearing the driver down under the calls of one scope. A current context does that too.
class DriverCalls {
 public:
  DriverCalls() { begin(); }
  ~DriverCalls() { end_driver_calls(); }

  DriverCalls(const DriverCalls&) = delete;
  DriverCalls& operator=(const DriverCalls&) = delete;

  static void begin() {
    if (begin_driver_calls()) return;
    fail(ErrorCode::context_lost, "CUDA cannot be used any longer: the process is exiting");
  }
};

/// ContextGuard for a context's state, where no Context exists yet or any longer.
class Current {
 public:
  explicit Current(const ContextState& state) : pushed_(state.push()) {}
  ~Current() {
    if (pushed_) ContextState::pop();
  }

  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;

 private:
  bool pushed_;
};

}  // namespace cuvio::detail
