#include "context/context_state.hpp"

#include "base/fail.hpp"
#include "base/log.hpp"
#include "context/current.hpp"
#include "driver/cuda.hpp"

namespace cuvio::detail {
namespace {

std::string name_of(const Context& context) {
  if (!context.is_gpu()) return "the CPU";
  return fmt::format("context {} of GPU {}", static_cast<const void*>(context.handle()), context.device());
}

/// Returns false if the context could not be made current.
bool run_quietly(CUcontext handle, const std::function<void()>& work) noexcept {
  if (handle != nullptr && in_forked_child()) return false;
  bool entered = false;
  try {
    const Current current(handle);
    entered = true;
    work();
  } catch (const std::exception& error) {
    write_log(LogLevel::debug, error.what());
  }
  return entered;
}

}  // namespace

ContextState::ContextState(int device) : device_(device) {
  int count = 0;
  check(cuda().cuDeviceGetCount(&count), "count the GPUs");
  if (device < 0 || device >= count) {
    fail(ErrorCode::unavailable, "there is no GPU {}: the driver sees {}, numbered from 0", device, count);
  }
  check(cuda().cuDeviceGet(&driver_device_, device), "find the GPU");
  check(cuda().cuDevicePrimaryCtxRetain(&handle_, driver_device_), "retain the primary context");
}

ContextState::~ContextState() {
  const bool freed = run_quietly(handle_, [this] {
    while (!resources_.empty()) resources_.pop_back();
  });
  // Without the context their destructors must not run: they call the driver.
  if (!freed && !resources_.empty()) static_cast<void>(new auto(std::move(resources_)));
  if (handle_ != nullptr && !in_forked_child()) cuda().cuDevicePrimaryCtxRelease(driver_device_);
}

void* ContextState::find_or_add(std::type_index type, const std::function<Resource()>& make) {
  const std::lock_guard lock(mutex_);
  for (const auto& [held, resource] : resources_) {
    if (held == type) return resource.get();
  }
  const Current current(handle_);
  Resource made = make();
  return resources_.emplace_back(type, std::move(made)).second.get();
}

Context resolve(const std::optional<Context>& context, Backend backend) {
  if (context) return *context;
  return backend == Backend::hardware ? Context::primary() : Context::automatic();
}

std::string why_no_gpu(const Context& context) {
  return context.fallback_reason().empty() ? "the CPU was chosen as the device" : context.fallback_reason();
}

void require_same_context(const Context& owner, const Context& expected, std::string_view what) {
  if (owner == expected) return;
  fail(ErrorCode::wrong_context, "{} belongs to another context: {}, not {}; use one Context for both", what,
       name_of(owner), name_of(expected));
}

void release_in(const Context& context, const std::function<void()>& release) noexcept {
  run_quietly(context.handle(), release);
}

}  // namespace cuvio::detail
