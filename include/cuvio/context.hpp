#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "cuvio/cuda_handles.hpp"
#include "cuvio/export.hpp"

namespace cuvio {

namespace detail {
class ContextState;
}

/// What a thread does while CUDA's own waits, such as cudaStreamSynchronize, hold it. cuvio's always sleep.
enum class Scheduling {
  automatic,  ///< The driver's default: spin, unless there are more contexts than cores.
  spin,
  yield,
  block,
};

/// A GPU's memory, as all contexts and processes on it see it.
struct DeviceMemory {
  std::size_t total_bytes = 0;
  std::size_t free_bytes = 0;

  std::size_t used_bytes() const noexcept { return total_bytes - free_bytes; }
};

enum class PeerAccess { one_way, both_ways };

/// Where frames live and work is done: a GPU's CUDA context, or the CPU.
///
/// A Context is a shared reference: copies are cheap, and all of it is safe from any thread. Every frame
/// and session holds one, so the CUDA context lives as long as anything that uses it. Starting a context
/// takes a quarter of a second; keep a Context between jobs to pay that once.
///
/// A context is lost when another module resets its device, in a child after fork(), and once exit() has
/// reached the driver. Its objects then throw ErrorCode::context_lost, and are still safe to destroy.
/// After a reset, primary() gives a new one that works.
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

  /// A context that the application created, and must not destroy while a copy of the result lives.
  /// `owner`, if given, is held for that long. A primary context is recognised, and gives primary().
  static Context adopt(CUcontext handle, std::shared_ptr<void> owner = {});

  /// adopt() for this thread's current context. Throws ErrorCode::invalid_argument if there is none.
  static Context current();

  bool is_gpu() const noexcept;
  bool is_primary() const noexcept;

  /// The CUDA device number; -1 for the CPU.
  int device() const noexcept;

  /// The driver's handle, valid while a copy of this Context lives; null for the CPU.
  CUcontext handle() const noexcept;

  /// Why automatic() chose the CPU. Empty in every other case.
  const std::string& fallback_reason() const noexcept;

  /// Sleeps until all work queued in the context so far is done, the application's included.
  /// Drivers before CUDA 12.5 wait as scheduling() says.
  void synchronize() const;

  /// All zero for the CPU.
  DeviceMemory memory() const;

  /// The context's flags are shared with every other user of it, so the library never sets them unasked.
  /// The CPU has none: there these four throw ErrorCode::invalid_argument.
  Scheduling scheduling() const;
  void set_scheduling(Scheduling scheduling) const;

  /// CU_CTX_LMEM_RESIZE_TO_MAX: local memory that a kernel has grown stays allocated.
  bool keeps_local_memory() const;
  void set_keep_local_memory(bool keep) const;

  /// Whether the hardware lets this context's kernels and copies reach the memory of another GPU directly.
  bool can_access(const Context& peer) const;

  /// Enabling what is enabled, or disabling what is not, does nothing. Copies between GPUs work without it.
  /// Throws ErrorCode::unsupported, and changes nothing, where can_access() is false.
  void enable_access(const Context& peer, PeerAccess ways = PeerAccess::one_way) const;
  void disable_access(const Context& peer, PeerAccess ways = PeerAccess::one_way) const;

  /// A context from before a reset of its device differs from the one after it.
  friend bool operator==(const Context& a, const Context& b) noexcept {
    return a.is_gpu() ? a.state_ == b.state_ : !b.is_gpu();
  }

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
