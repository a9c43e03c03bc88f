#include <algorithm>
#include <array>
#include <mutex>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "driver/cuda.hpp"

namespace cuvio {
namespace {

using detail::check;
using detail::cuda;
using detail::fail;

// In the order of Scheduling.
constexpr std::array<unsigned, 4> scheduling_flags{CU_CTX_SCHED_AUTO, CU_CTX_SCHED_SPIN, CU_CTX_SCHED_YIELD,
                                                   CU_CTX_SCHED_BLOCKING_SYNC};

unsigned flags_of(const Context& context) {
  if (!context.is_gpu()) {
    fail(ErrorCode::invalid_argument, "only a GPU's context has flags, and {}", detail::why_no_gpu(context));
  }
  const ContextGuard guard(context);
  unsigned flags = 0;
  check(cuda().cuCtxGetFlags(&flags), "read the CUDA context's flags");
  return flags;
}

/// Keeps two changes of different flags from undoing each other.
struct FlagsLock {
  std::mutex mutex;
};

void replace_flags(const Context& context, unsigned mask, unsigned value) {
  detail::ContextState& state = detail::ContextState::of(context);
  const ContextGuard guard(context);
  const std::lock_guard lock(state.resource<FlagsLock>().mutex);
  // The driver reports MAP_HOST, which is always on, and refuses it for a primary context.
  const unsigned flags = (flags_of(context) & ~mask & ~unsigned{CU_CTX_MAP_HOST}) | value;
  if (context.is_primary()) {
    return check(cuda().cuDevicePrimaryCtxSetFlags(state.driver_device(), flags),
                 "set the primary context's flags");
  }
  if (cuda().cuCtxSetFlags == nullptr) {
    fail(ErrorCode::unsupported,
         "this driver cannot change a created context's flags; give them when you create it");
  }
  check(cuda().cuCtxSetFlags(flags), "set the CUDA context's flags");
}

}  // namespace

Scheduling Context::scheduling() const {
  const auto found =
      std::find(scheduling_flags.begin(), scheduling_flags.end(), flags_of(*this) & CU_CTX_SCHED_MASK);
  return found == scheduling_flags.end() ? Scheduling::automatic
                                         : static_cast<Scheduling>(found - scheduling_flags.begin());
}

void Context::set_scheduling(Scheduling scheduling) const {
  replace_flags(*this, CU_CTX_SCHED_MASK, scheduling_flags.at(static_cast<std::size_t>(scheduling)));
}

bool Context::keeps_local_memory() const { return (flags_of(*this) & CU_CTX_LMEM_RESIZE_TO_MAX) != 0; }

void Context::set_keep_local_memory(bool keep) const {
  replace_flags(*this, CU_CTX_LMEM_RESIZE_TO_MAX, keep ? CU_CTX_LMEM_RESIZE_TO_MAX : 0);
}

}  // namespace cuvio
