#include "context/context_state.hpp"

#include <new>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "context/current.hpp"
#include "driver/cuda.hpp"

namespace cuvio::detail {
namespace {

std::string name_of(const Context& context) {
  if (!context.is_gpu()) return "the CPU";
  if (context.is_primary()) return fmt::format("the primary context of GPU {}", context.device());
  return fmt::format("context {} of GPU {}", static_cast<const void*>(context.handle()), context.device());
}

/// Nothing where the driver is too old to say.
std::optional<unsigned long long> id_of(CUcontext handle) {
  if (cuda().cuCtxGetId == nullptr) return std::nullopt;
  unsigned long long id = 0;
  check(cuda().cuCtxGetId(handle, &id), "identify the CUDA context");
  return id;
}

void require_not_reset(const ContextState& state) {
  if (!state.was_reset()) return;
  if (!state.is_primary()) {
    fail(ErrorCode::context_lost, "the adopted CUDA context was destroyed while cuvio still used it");
  }
  fail(ErrorCode::context_lost,
       "GPU {} was reset, as by cudaDeviceReset, and its frames and sessions went with it; start again from "
       "Context::primary()",
       state.device());
}

/// While any thread captures a CUDA graph in the default mode, the driver refuses allocations and waits on
/// all threads, and each refusal spoils the capture. The library's streams are no part of another thread's
/// capture, so a thread opts out of that for as long as it is inside the library.
class OwnCapturesOnly {
 public:
  void enter() noexcept {
    if (depth_++ > 0) return;
    saved_ = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
    is_set_ = cuda().cuThreadExchangeStreamCaptureMode(&saved_) == CUDA_SUCCESS;
    if (saved_ == CU_STREAM_CAPTURE_MODE_RELAXED) restore();  // It allows even more.
  }

  void leave() noexcept {
    if (--depth_ == 0) restore();
  }

 private:
  void restore() noexcept {
    if (std::exchange(is_set_, false) && !in_forked_child())
      cuda().cuThreadExchangeStreamCaptureMode(&saved_);
  }

  int depth_ = 0;
  bool is_set_ = false;
  CUstreamCaptureMode saved_ = CU_STREAM_CAPTURE_MODE_GLOBAL;
};

thread_local OwnCapturesOnly capture_mode;

/// Returns false if the context could not be made current.
bool run_quietly(const ContextState& state, const std::function<void()>& work) noexcept {
  if (state.handle() != nullptr && in_forked_child()) return false;
  bool entered = false;
  try {
    const Current current(state);
    entered = true;
    work();
  } catch (const std::exception& error) {
    write_log(LogLevel::debug, error.what());
  }
  return entered;
}

}  // namespace

ContextState::ContextState(int device) : device_(device), primary_(true) {
  int count = 0;
  check(cuda().cuDeviceGetCount(&count), "count the GPUs");
  if (device < 0 || device >= count) {
    fail(ErrorCode::unavailable, "there is no GPU {}: the driver sees {}, numbered from 0", device, count);
  }
  check(cuda().cuDeviceGet(&driver_device_, device), "find the GPU");
  check(cuda().cuDevicePrimaryCtxRetain(&handle_, driver_device_), "retain the primary context");
  try {
    id_ = id_of(handle_);
  } catch (...) {
    cuda().cuDevicePrimaryCtxRelease(driver_device_);
    throw;
  }
}

ContextState::ContextState(CUcontext adopted, int device)
    : device_(device), driver_device_(device), handle_(adopted), id_(id_of(adopted)) {}

ContextState::~ContextState() {
  const auto free_resources = [this] {
    while (!resources_.empty()) resources_.pop_back();
  };
  // Without the context their destructors must not run: they call the driver.
  if (!resources_.empty() && !run_quietly(*this, free_resources)) {
    static_cast<void>(new (std::nothrow) auto(std::move(resources_)));
  }
  // A retain outlasts a reset, so it is given back then too.
  if (primary_ && !in_forked_child() && begin_driver_calls()) {
    cuda().cuDevicePrimaryCtxRelease(driver_device_);
    end_driver_calls();
  }
}

bool ContextState::was_reset() const {
  if (!id_) return false;
  unsigned long long id = 0;
  const CUresult status = cuda().cuCtxGetId(handle_, &id);
  if (status == CUDA_SUCCESS) return id != *id_;
  // After any other failure, such as a kernel's fault, the resources are still there to be freed.
  return status == CUDA_ERROR_CONTEXT_IS_DESTROYED || status == CUDA_ERROR_INVALID_CONTEXT;
}

bool ContextState::push() const {
  if (handle_ == nullptr) return false;
  DriverCalls::begin();
  try {
    // The driver does not check the handles of a context that was reset: it follows them.
    require_not_reset(*this);
    check(cuda().cuCtxPushCurrent(handle_), "make the CUDA context current");
  } catch (...) {
    end_driver_calls();
    throw;
  }
  capture_mode.enter();
  return true;
}

void ContextState::pop() noexcept {
  capture_mode.leave();
  CUcontext popped = nullptr;
  if (!in_forked_child()) cuda().cuCtxPopCurrent(&popped);
  end_driver_calls();
}

void* ContextState::find_or_add(std::type_index type, const std::function<Resource()>& make) {
  const Current current(*this);
  const std::lock_guard lock(mutex_);
  for (const auto& [held, resource] : resources_) {
    if (held == type) return resource.get();
  }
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
  require_alive(owner);
  require_alive(expected);
  fail(ErrorCode::wrong_context,
       "{} belongs to another context: {}, not {}; use one Context for both, or move frames with Frame::to()",
       what, name_of(owner), name_of(expected));
}

void require_stream_of(const Context& expected, CUstream stream) {
  // The default streams are those of whichever context is current.
  if (!expected.is_gpu() || stream == nullptr || stream == CU_STREAM_LEGACY ||
      stream == CU_STREAM_PER_THREAD) {
    return require_alive(expected);
  }
  const ContextGuard guard(expected);
  CUcontext owner = nullptr;
  check(cuda().cuStreamGetCtx(stream, &owner), "look up a stream's context");
  if (owner == expected.handle()) return;
  fail(ErrorCode::wrong_context,
       "the stream belongs to another context: {}, not {}; use a stream of the latter",
       static_cast<const void*>(owner), name_of(expected));
}

void require_alive(const Context& context) {
  if (!context.is_gpu()) return;
  cuda();  // Refuses a forked child.
  const DriverCalls calls;
  require_not_reset(ContextState::of(context));
}

void release_in(const Context& context, const std::function<void()>& release) noexcept {
  run_quietly(ContextState::of(context), release);
}

}  // namespace cuvio::detail
