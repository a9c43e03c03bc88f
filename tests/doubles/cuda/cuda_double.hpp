#pragma once

#include <cuda.h>

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "common/monitor.hpp"

/// Controls the double of libcuda.so.1. Device memory is host memory, and most kernels run nothing. An
/// asynchronous copy happens only once the host waits for it, so a missing wait shows as wrong bytes.
namespace cuvio::doubles::cuda {

struct Settings {
  int devices = 1;                                   ///< Up to 8. CUDA_DOUBLE_DEVICES
  int driver_version = 13000;                        ///< CUDA_DOUBLE_DRIVER_VERSION
  std::size_t memory_bytes = std::size_t{16} << 30;  ///< Of each device. CUDA_DOUBLE_MEMORY_BYTES
  bool peer_access = true;                           ///< CUDA_DOUBLE_PEER_ACCESS
  /// Whether each `Habit` is also a violation. CUDA_DOUBLE_GUEST_RULES
  bool guest_rules = true;
  /// How often a query says "not ready" of work that the host has not waited for. CUDA_DOUBLE_BUSY_QUERIES
  int busy_queries = 1;
};

/// What CUDA allows, but a good guest in another's process does not do.
enum class Habit {
  set_current,          ///< cuCtxSetCurrent
  context_synchronize,  ///< cuCtxSynchronize
  default_stream,       ///< Work on the default stream, synchronous copies included.
  spinning_wait,        ///< cuStreamSynchronize, or a wait on an event without CU_EVENT_BLOCKING_SYNC.
};

/// `live()` counts "retain", "created context", "stream", "event", "device memory", "pinned memory",
/// "module" and "texture".
Monitor& monitor();

Settings settings();
void configure(const Settings& settings);
/// Destroys every context and resource, clears the monitor and this thread's stack, and applies `settings`.
void reset(const Settings& settings = {});

/// Until the next reset(), launches of this kernel run `body` with their one argument and the grid's size, as
/// late as copies do. The H.264 encoder's kernels are not found unless they are defined, since it reads their
/// results.
using KernelBody = std::function<void(const void* argument, int columns, int rows)>;
void define_kernel(const std::string& name, std::size_t argument_bytes, KernelBody body);

std::size_t count(Habit habit);
std::size_t contexts_created();
int retains(int device = 0);
std::size_t device_bytes_in_use(int device = 0);
/// Whether a copy that the host has not waited for reads the allocation at `address`.
bool still_being_read(CUdeviceptr address);
/// The calling thread's contexts, the current one last.
std::vector<CUcontext> context_stack();

/// While one lives, this thread's calls are the application's own: they are checked, but not logged, counted
/// or made to fail, and habits are allowed.
class Unwatched {
 public:
  Unwatched();
  ~Unwatched();
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
};

}  // namespace cuvio::doubles::cuda

/// Adds to this thread's depth of `Unwatched`, for a double that may also run over the real libcuda.
extern "C" void cuda_double_unwatch(int change);
