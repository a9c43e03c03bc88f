#include "cuvio/context.hpp"

#include <map>
#include <mutex>

#include "context/context_state.hpp"
#include "context/current.hpp"
#include "cuvio/error.hpp"

namespace cuvio {
namespace {

using detail::ContextState;

struct Registry {
  std::mutex mutex;
  std::map<int, std::weak_ptr<ContextState>> primaries;
};

// Never destroyed: the application's own static destructors may still ask for a context.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

Context::Context(std::shared_ptr<ContextState> state) noexcept : state_(std::move(state)) {}

Context Context::primary(int device) {
  detail::cuda();  // Refuses a forked child before it meets a lock that the parent may have held.
  const std::lock_guard lock(registry().mutex);
  std::weak_ptr<ContextState>& entry = registry().primaries[device];
  std::shared_ptr<ContextState> state = entry.lock();
  if (!state) entry = state = std::make_shared<ContextState>(device);
  return Context(std::move(state));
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

bool Context::is_gpu() const noexcept { return handle() != nullptr; }
int Context::device() const noexcept { return state_->device(); }
CUcontext Context::handle() const noexcept { return state_->handle(); }
const std::string& Context::fallback_reason() const noexcept { return state_->fallback_reason(); }

ContextGuard::ContextGuard(const Context& context) : pushed_(detail::push_context(context.handle())) {}

ContextGuard::~ContextGuard() {
  if (pushed_) detail::pop_context();
}

}  // namespace cuvio
