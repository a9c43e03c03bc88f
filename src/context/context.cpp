#include "cuvio/context.hpp"

#include <map>
#include <mutex>

#include "context/context_state.hpp"
#include "context/current.hpp"
#include "cuvio/stream.hpp"

namespace cuvio {
namespace {

using detail::check;
using detail::ContextState;
using detail::cuda;
using detail::fail;

/// The states in use, so that all who ask for one context share its modules and pools.
template <class Key>
class Registry {
 public:
  // Never destroyed: the application's own static destructors may still ask for a context.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  template <class Make>
  std::shared_ptr<ContextState> find_or_make(Key key, const Make& make) {
    const std::lock_guard lock(mutex_);
    std::erase_if(states_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<ContextState> state = states_[key].lock();
    if (!state || state->was_reset()) states_[key] = state = make();
    return state;
  }

 private:
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<ContextState>> states_;
};

CUdevice device_of(CUcontext handle) {
  check(cuda().cuCtxPushCurrent(handle), "adopt the CUDA context");
  CUdevice device = 0;
  const CUresult status = cuda().cuCtxGetDevice(&device);
  cuda().cuCtxPopCurrent(&handle);
  check(status, "adopt the CUDA context");
  return device;
}

bool primary_is_active(CUdevice device) {
  unsigned flags = 0;
  int active = 0;
  check(cuda().cuDevicePrimaryCtxGetState(device, &flags, &active), "look at the primary context");
  return active != 0;
}

/// The state goes first, while its owner still keeps the CUDA context alive.
struct OwnedState {
  std::shared_ptr<void> owner;
  std::shared_ptr<ContextState> state;
};

}  // namespace

Context::Context(std::shared_ptr<ContextState> state) noexcept : state_(std::move(state)) {}

Context Context::primary(int device) {
  const detail::DriverCalls calls;
  cuda();  // Refuses a forked child before it meets a lock that the parent may have held.
  return Context(
      Registry<int>::instance().find_or_make(device, [&] { return std::make_shared<ContextState>(device); }));
}

Context Context::cpu() { return Context(std::make_shared<ContextState>(std::string())); }

Context Context::automatic() {
  try {
    return primary();
  } catch (const Error& error) {
    // A lost context is the application's to know about, not a reason to run slowly.
    if (error.code() == ErrorCode::context_lost) throw;
    return Context(std::make_shared<ContextState>(std::string(error.what())));
  }
}

Context Context::adopt(CUcontext handle, std::shared_ptr<void> owner) {
  if (handle == nullptr) fail(ErrorCode::invalid_argument, "cannot adopt a null CUDA context");
  const detail::DriverCalls calls;
  const CUdevice device = device_of(handle);
  // Only a retain tells the primary context's handle, and it would start one that is not active.
  if (primary_is_active(device)) {
    if (Context retained = primary(device); retained.handle() == handle) return retained;
  }
  const auto owned = std::make_shared<OwnedState>();
  owned->owner = std::move(owner);
  owned->state = Registry<CUcontext>::instance().find_or_make(
      handle, [&] { return std::make_shared<ContextState>(handle, device); });
  return Context(std::shared_ptr<ContextState>(owned, owned->state.get()));
}

Context Context::current() {
  const detail::DriverCalls calls;
  CUcontext handle = nullptr;
  check(cuda().cuCtxGetCurrent(&handle), "find the current CUDA context");
  if (handle == nullptr) {
    fail(ErrorCode::invalid_argument, "no CUDA context is current on this thread; use Context::primary()");
  }
  return adopt(handle);
}

bool Context::is_gpu() const noexcept { return handle() != nullptr; }
bool Context::is_primary() const noexcept { return state_->is_primary(); }
int Context::device() const noexcept { return state_->device(); }
CUcontext Context::handle() const noexcept { return state_->handle(); }
const std::string& Context::fallback_reason() const noexcept { return state_->fallback_reason(); }

void Context::synchronize() const {
  if (!is_gpu()) return;
  const ContextGuard guard(*this);
  if (cuda().cuCtxRecordEvent == nullptr) return check(cuda().cuCtxSynchronize(), "wait for the GPU");
  const Event finished(*this);
  check(cuda().cuCtxRecordEvent(handle(), finished.handle()), "record a CUDA event");
  finished.synchronize();
}

DeviceMemory Context::memory() const {
  DeviceMemory memory;
  const ContextGuard guard(*this);
  if (is_gpu()) check(cuda().cuMemGetInfo(&memory.free_bytes, &memory.total_bytes), "measure GPU memory");
  return memory;
}

ContextGuard::ContextGuard(const Context& context) : pushed_(ContextState::of(context).push()) {}

ContextGuard::~ContextGuard() {
  if (pushed_) ContextState::pop();
}

}  // namespace cuvio
