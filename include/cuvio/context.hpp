#pragma once

#include <memory>
#include <string>

#include "cuvio/cuda_handles.hpp"
#include "cuvio/export.hpp"

namespace cuvio {

namespace detail {
class ContextState;
}

/// Where frames live and work is done: a GPU's CUDA context, or the CPU.
///
/// A Context is a shared reference: copies are cheap, and all of it is safe from any thread. Every frame
/// and session holds one, so the CUDA context lives as long as anything that uses it. Starting a context
/// takes a quarter of a second; keep a Context between jobs to pay that once.
class CUVIO_API Context {
 public:
  /// The device's primary context, which the CUDA runtime, PyTorch and TensorRT use too. It is retained,
  /// not made current, and its flags are left alone.
  /// Throws ErrorCode::unavailable, with the reason, if there is no such GPU or no usable driver.
  static Context primary(int device = 0);

  /// No GPU: frames are in host memory, and FFmpeg's libraries do the work. Never touches the driver.
  static Context cpu();

  /// primary(0) where that works, else the CPU. Sessions use it when they are given no context.
  static Context automatic();

  bool is_gpu() const noexcept;

  /// The CUDA device number; -1 for the CPU.
  int device() const noexcept;

  /// The driver's handle, valid while a copy of this Context lives; null for the CPU.
  CUcontext handle() const noexcept;

  /// Why automatic() chose the CPU. Empty in every other case.
  const std::string& fallback_reason() const noexcept;

  friend bool operator==(const Context& a, const Context& b) noexcept { return a.handle() == b.handle(); }

 private:
  friend class detail::ContextState;
  explicit Context(std::shared_ptr<detail::ContextState> state) noexcept;

  std::shared_ptr<detail::ContextState> state_;
};

/// Makes a context current on this thread for one scope, by a push and a pop. The library guards its own
/// calls: this is for the application's driver-API calls. For the CPU it does nothing.
/// The context must outlive the guard.
class CUVIO_API ContextGuard {
 public:
  explicit ContextGuard(const Context& context);
  ~ContextGuard();

  ContextGuard(const ContextGuard&) = delete;
  ContextGuard& operator=(const ContextGuard&) = delete;

 private:
  bool pushed_;
};

}  // namespace cuvio
