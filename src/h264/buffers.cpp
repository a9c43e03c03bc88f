#include "h264/buffers.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "context/ledger.hpp"
#include "cuvio/error.hpp"

namespace cuvio::detail::h264 {

namespace {

// Each allocation holds up all threads of the context, and an encoder has hundreds of small buffers.
constexpr std::size_t max_small_bytes = std::size_t{2} << 20;
constexpr std::size_t max_shared_bytes = std::size_t{8} << 20;
constexpr std::size_t alignment = 512;

}  // namespace

class BufferPool::Shelves final : public Reclaimable {
 public:
  /// An idle piece of this size, or else one from what is left of the latest shared allocation.
  std::unique_ptr<const Piece> take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (const auto found = idle_.find(bytes); found != idle_.end())
      return std::move(idle_.extract(found).mapped());
    if (!rest_.allocation || rest_.offset + bytes > rest_.allocation->size()) return nullptr;
    auto piece = std::make_unique<const Piece>(rest_);
    rest_.offset += round_up(bytes, alignment);
    owned_bytes += bytes;
    return piece;
  }

  void put(std::size_t bytes, std::unique_ptr<const Piece> piece) {
    const std::lock_guard lock(mutex_);
    idle_.emplace(bytes, std::move(piece));
  }

  void share_out(std::shared_ptr<const Allocation> allocation) {
    const std::lock_guard lock(mutex_);
    std::swap(rest_.allocation, allocation);
    rest_.offset = 0;
  }

  /// Frees the allocations of which no piece is in use.
  void reclaim() override {
    decltype(idle_) freed;
    Piece rest;
    const std::lock_guard lock(mutex_);
    is_short_of_memory = true;
    rest = std::exchange(rest_, {});
    std::map<const Allocation*, long> idle_pieces{{rest.allocation.get(), 1}};
    for (const auto& [bytes, piece] : idle_) ++idle_pieces[piece->allocation.get()];
    for (auto next = idle_.begin(); next != idle_.end();) {
      const auto idle = next++;
      const auto& allocation = idle->second->allocation;
      if (idle_pieces[allocation.get()] < allocation.use_count()) continue;
      owned_bytes -= idle->first;
      freed.insert(idle_.extract(idle));
    }
  }

  std::atomic<std::size_t> owned_bytes = 0;  ///< Idle or in use.
  std::atomic<bool> is_short_of_memory = false;

 private:
  std::mutex mutex_;
  std::multimap<std::size_t, std::unique_ptr<const Piece>> idle_;
  Piece rest_;
};

BufferPool::BufferPool(Context context, std::function<bool()> make_room)
    : context_(std::move(context)), make_room_(std::move(make_room)), shelves_(std::make_shared<Shelves>()) {
  if (context_.is_gpu()) Ledger::of(context_).watch(shelves_);
}

Buffer BufferPool::take(std::size_t bytes) {
  std::unique_ptr<const Piece> piece = shelves_->take(bytes);
  // Half of a budget is left to the decoders and the frames on their way here.
  const std::size_t share = piece ? 0 : Ledger::of(context_).limits().memory_bytes / 2;
  while (!piece && share > 0 && shelves_->owned_bytes + bytes > share && make_room_())
    piece = shelves_->take(bytes);
  while (!piece) {
    const bool is_shared =
        context_.is_gpu() && bytes <= max_small_bytes && share == 0 && !shelves_->is_short_of_memory;
    try {
      piece = is_shared ? allocate_shared(bytes) : allocate(bytes);
    } catch (const Error& error) {
      shelves_->is_short_of_memory = true;
      if (error.code() != ErrorCode::out_of_memory || !(is_shared || make_room_())) throw;
      piece = shelves_->take(bytes);
    }
  }
  return {piece.release(), [shelves = shelves_, bytes](const Piece* idle) {
            shelves->put(bytes, std::unique_ptr<const Piece>(idle));
          }};
}

std::unique_ptr<const Piece> BufferPool::allocate(std::size_t bytes) {
  const Allocation::Kind kind = context_.is_gpu() ? Allocation::Kind::device : Allocation::Kind::pageable;
  auto piece = std::make_unique<const Piece>(Piece{std::make_shared<Allocation>(context_, kind, bytes)});
  shelves_->owned_bytes += bytes;
  return piece;
}

std::unique_ptr<const Piece> BufferPool::allocate_shared(std::size_t bytes) {
  const std::size_t total = std::clamp(std::bit_floor(shelves_->owned_bytes / 2), bytes, max_shared_bytes);
  shelves_->share_out(std::make_shared<Allocation>(context_, Allocation::Kind::device, total));
  return shelves_->take(bytes);
}

}  // namespace cuvio::detail::h264
