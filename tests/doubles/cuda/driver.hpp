#pragma once

#include <cuda.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string_view>
#include <vector>

#include "common/gate.hpp"
#include "cuda/cuda_double.hpp"
#include "cuda/timeline.hpp"

namespace cuvio::doubles::cuda {

inline constexpr int most_devices = 8;

struct Stream {
  CUcontext context = nullptr;
  unsigned flags = 0;
  Clock clock{};
  int queries = 0;
  const void* identity = new_handle();

  Step advance(const Clock& host) { return clock.advance(identity, host); }
};

struct Event {
  CUcontext context = nullptr;
  unsigned flags = 0;
  Clock clock{};
  int queries = 0;
};

struct Allocation {
  CUcontext context = nullptr;
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  std::uintptr_t start = 0;
  std::size_t size = 0;
  bool registered = false;  ///< The client's own memory, pinned in place.
  AccessHistory history{};
};

/// A module or a texture.
struct Object {
  CUcontext context = nullptr;
  const char* kind = "";
};

struct Kernel {
  std::size_t argument_bytes = 0;
  KernelBody body{};
};

struct Function {
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  int shared_bytes_limit = 48 << 10;
  Kernel kernel{};
};

struct Context {
  int device = 0;
  bool primary = false;
  bool active = false;
  int retains = 0;
  unsigned flags = 0;
  unsigned long long id = 0;
  Stream default_stream{};
  Clock destroyed_streams{};
  std::set<CUcontext> peers{};
};

/// All state of the double. Lookups throw a `Refusal` for a handle that the call may not use.
struct Driver {
  Driver();

  void check_device(CUdevice device) const;
  Context& primary(CUdevice device);
  Context& context(CUcontext handle);
  CUcontext current();
  void activate(CUcontext handle);
  /// Destroys what a context owns. Later use of it fails with 709, and is not the client's fault.
  void deactivate(CUcontext handle);
  /// What is alive in one context, or in all for null.
  Census census(CUcontext owner) const;
  std::size_t bytes_in_use(int device) const;

  /// A resource of any context.
  template <class Map>
  typename Map::mapped_type& find(Map& resources, typename Map::key_type handle) {
    current();
    refuse_if_lost(handle);
    const auto found = resources.find(handle);
    require(found != resources.end(), CUDA_ERROR_INVALID_HANDLE, "the handle is destroyed or was never made");
    return found->second;
  }
  /// A resource of the current context.
  template <class Map>
  typename Map::mapped_type& own(Map& resources, typename Map::key_type handle) {
    auto& resource = find(resources, handle);
    require(resource.context == current(), CUDA_ERROR_INVALID_CONTEXT, "the wrong context is current");
    return resource;
  }
  template <class Map>
  typename Map::key_type add(Map& resources, typename Map::mapped_type resource) {
    const auto handle = static_cast<typename Map::key_type>(new_handle());
    resources.emplace(handle, std::move(resource));
    return handle;
  }
  template <class Map>
  void destroy(Map& resources, typename Map::key_type handle) {
    own(resources, handle);
    resources.erase(handle);
  }

  Stream& stream(CUstream handle);
  /// The stream, brought up to date with all that its next operation implicitly follows.
  Stream& queue(CUstream handle);
  /// Queues an operation that touches no memory that the double knows of.
  void enqueue(CUstream handle);

  /// The allocation that holds `address`, or null.
  Allocation* allocation_at(std::uintptr_t address);
  void unmap(const Allocation& allocation);
  void refuse_if_lost(const void* handle_or_address) const;

  void note(Habit habit);
  void violation(std::string_view what);

  Monitor monitor;
  std::mutex mutex;
  std::atomic<pid_t> initialized_in = 0;
  std::string_view running_call;
  Settings settings;
  std::map<Habit, std::size_t> habits;
  std::size_t contexts_created = 0;
  unsigned long long last_context_id = 0;

  std::array<CUcontext, most_devices> primaries{};
  std::map<CUcontext, Context> contexts;
  std::map<CUstream, Stream> streams;
  std::map<CUevent, Event> events;
  std::map<void*, Object> objects;
  std::map<CUfunction, Function> functions;
  std::map<std::string, Kernel> kernels;
  std::map<std::uintptr_t, Allocation> allocations;
  std::map<std::uintptr_t, std::uintptr_t> freed;  ///< Start and end. Addresses are never reused.
  std::map<std::uintptr_t, std::uintptr_t> lost;   ///< Handles and memory that died with their context.
  Timeline timeline;
};

Driver& driver();
std::vector<CUcontext>& thread_stack();
bool watched();
bool within(const std::map<std::uintptr_t, std::uintptr_t>& ranges, std::uintptr_t address);

using Body = std::function<void(Driver&)>;
/// Runs one API call under the driver's lock.
CUresult call(const char* name, const Body& body, OnFault on_fault = OnFault::does_nothing);
/// The same, for a call that gives a resource back.
CUresult release_call(const char* name, const Body& body);
/// The same, for a call that is allowed before cuInit.
CUresult early_call(const char* name, const Body& body, OnFault on_fault = OnFault::does_nothing);

}  // namespace cuvio::doubles::cuda
