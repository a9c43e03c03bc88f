#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "driver/cuda.hpp"

namespace cuvio {
namespace {

using detail::check;
using detail::ContextState;
using detail::cuda;

void require_access(const Context& from, const Context& to) {
  if (from.can_access(to)) return;
  if (!from.is_gpu() || !to.is_gpu() || from.device() == to.device()) {
    detail::fail(ErrorCode::unsupported, "peer access is between the contexts of two different GPUs");
  }
  detail::fail(ErrorCode::unsupported,
               "GPU {} cannot reach the memory of GPU {} directly (see `nvidia-smi topo -p2p r`); transfer() "
               "copies frames without it",
               from.device(), to.device());
}

/// Returns whether it was off before.
bool enable(const Context& from, const Context& to) {
  const ContextGuard guard(from);
  const CUresult status = cuda().cuCtxEnablePeerAccess(to.handle(), 0);
  if (status == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED) return false;
  check(status, "enable peer access");
  return true;
}

void disable(const Context& from, const Context& to) {
  if (!from.can_access(to)) return;
  const ContextGuard guard(from);
  const CUresult status = cuda().cuCtxDisablePeerAccess(to.handle());
  if (status != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED) check(status, "disable peer access");
}

}  // namespace

bool Context::can_access(const Context& peer) const {
  if (!is_gpu() || !peer.is_gpu() || device() == peer.device()) return false;
  detail::require_alive(peer);
  const ContextGuard guard(*this);
  int can = 0;
  check(cuda().cuDeviceCanAccessPeer(&can, state_->driver_device(), ContextState::of(peer).driver_device()),
        "ask about peer access");
  return can != 0;
}

void Context::enable_access(const Context& peer, PeerAccess ways) const {
  require_access(*this, peer);
  const bool changed = enable(*this, peer);
  if (ways == PeerAccess::one_way) return;
  try {
    require_access(peer, *this);
    enable(peer, *this);
  } catch (const Error&) {
    if (changed) disable(*this, peer);
    throw;
  }
}

void Context::disable_access(const Context& peer, PeerAccess ways) const {
  disable(*this, peer);
  if (ways == PeerAccess::both_ways) disable(peer, *this);
}

}  // namespace cuvio
