#include "decode/decoder_pool.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/log.hpp"
#include "context/context_state.hpp"
#include "cuvio/error.hpp"

namespace cuvio::detail {
namespace {

// About what it costs to open and close a decoder.
constexpr std::chrono::milliseconds longest_wait{100};

// A decoder is given room for larger clips that the context has met, up to this much more than it needs.
constexpr std::size_t max_waste = 8;

std::size_t area(const Capacity& size) { return std::size_t{size.width} * size.height; }

/// Holds the pool as a context's resource.
struct PoolSlot {
  std::once_flag made;
  std::shared_ptr<DecoderPool> pool;
};

}  // namespace

DecoderPool& DecoderPool::of(const Context& context) {
  // The ledger is made first, so that it goes last.
  Ledger& ledger = Ledger::of(context);
  auto& slot = ContextState::of(context).resource<PoolSlot>();
  std::call_once(slot.made, [&] {
    slot.pool = std::make_shared<DecoderPool>(ledger);
    ledger.watch(slot.pool);
  });
  return *slot.pool;
}

std::unique_ptr<HardwareDecoder> DecoderPool::take(const StreamKind& kind, const Capacity& needed,
                                                   const CUVIDDECODECAPS& caps, const VideoIdentity& video,
                                                   const Stream& stream) {
  for (;;) {
    std::unique_ptr<HardwareDecoder> decoder = take_idle(kind, needed, video, {});
    if (!decoder) {
      // The driver makes decoders one at a time anyway. By the time it is this one's turn, another may be
      // idle.
      const std::lock_guard turn(creating_);
      decoder = take_idle(kind, needed, video, patience());
      if (!decoder) return create(kind, needed, caps, video);
    }
    try {
      decoder->serve(video, needed, stream);
      return decoder;
    } catch (const Error& error) {
      write_log(LogLevel::debug, error.what());
    }
  }
}

std::chrono::milliseconds DecoderPool::patience() {
  const int many = ledger_.limits().busy_decoders;
  const int decoders = ledger_.use().decoders;
  const std::lock_guard lock(mutex_);
  return many > 0 && decoders - std::ssize(idle_) >= many ? longest_wait : std::chrono::milliseconds();
}

std::unique_ptr<HardwareDecoder> DecoderPool::take_idle(const StreamKind& kind, const Capacity& needed,
                                                        const VideoIdentity& video,
                                                        std::chrono::milliseconds wait) {
  const auto suits = [&](const auto& each) { return each->fits(kind, needed) && each->can_serve(video); };
  const auto cost = [&](const auto& each) {
    return std::tuple(!suits(each), !each->serves(video), area(each->room()));
  };
  Decoders surplus;  // Destroyed after the lock is dropped.
  std::unique_lock lock(mutex_);
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto decoder = next++;
    if ((*decoder)->is_of_no_use()) surplus.splice(surplus.end(), idle_, decoder);
  }
  if (!given_back_.wait_for(lock, wait, [&] { return std::ranges::any_of(idle_, suits); })) return nullptr;
  const auto best = std::ranges::min_element(idle_, {}, cost);
  std::unique_ptr<HardwareDecoder> decoder = std::move(*best);
  idle_.erase(best);
  return decoder;
}

std::unique_ptr<HardwareDecoder> DecoderPool::create(const StreamKind& kind, const Capacity& needed,
                                                     const CUVIDDECODECAPS& caps,
                                                     const VideoIdentity& video) {
  const Capacity room = room_for(kind, needed, caps);
  try {
    return std::make_unique<HardwareDecoder>(ledger_, kind, needed, room, video);
  } catch (const Error&) {
    if (room == needed) throw;
    return std::make_unique<HardwareDecoder>(ledger_, kind, needed, needed, video);
  }
}

Capacity DecoderPool::room_for(const StreamKind& kind, const Capacity& needed, const CUVIDDECODECAPS& caps) {
  if (ledger_.limits().idle_decoders == 0) return needed;
  const std::lock_guard lock(mutex_);
  Capacity& largest = largest_[kind];
  const Capacity grown{std::max(largest.width, needed.width), std::max(largest.height, needed.height),
                       std::max(largest.surfaces, needed.surfaces)};
  const bool worthwhile = area(grown) <= max_waste * area(needed) && area(grown) / 256 <= caps.nMaxMBCount;
  if (worthwhile) largest = grown;
  return worthwhile ? grown : needed;
}

void DecoderPool::give_back(std::unique_ptr<HardwareDecoder> decoder) {
  const auto limit = static_cast<std::size_t>(ledger_.limits().idle_decoders);
  Decoders surplus;  // Destroyed after the lock is dropped.
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(decoder));
  while (idle_.size() > limit) surplus.splice(surplus.end(), idle_, idle_.begin());
  given_back_.notify_all();
}

void DecoderPool::reclaim() {
  Decoders surplus;
  const std::lock_guard lock(mutex_);
  surplus.swap(idle_);
  largest_.clear();
}

}  // namespace cuvio::detail
