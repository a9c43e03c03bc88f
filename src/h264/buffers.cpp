#include "h264/buffers.hpp"

#include <atomic>
#include <map>
#include <mutex>

#include "context/ledger.hpp"
#include "cuvio/error.hpp"

namespace cuvio::detail::h264 {

class BufferPool::Shelves final : public Reclaimable {
 public:
  std::unique_ptr<const Allocation> take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto found = idle_.find(bytes);
    return found == idle_.end() ? nullptr : std::move(idle_.extract(found).mapped());
  }

  void put(std::size_t bytes, std::unique_ptr<const Allocation> allocation) {
    const std::lock_guard lock(mutex_);
    idle_.emplace(bytes, std::move(allocation));
  }

  void reclaim() override {
    decltype(idle_) freed;
    const std::lock_guard lock(mutex_);
    freed.swap(idle_);
    for (const auto& each : freed) owned_bytes -= each.first;
  }

  std::atomic<std::size_t> owned_bytes = 0;  ///< Idle or in use.

 private:
  std::mutex mutex_;
  std::multimap<std::size_t, std::unique_ptr<const Allocation>> idle_;
};

BufferPool::BufferPool(Context context, std::function<bool()> make_room)
    : context_(std::move(context)), make_room_(std::move(make_room)), shelves_(std::make_shared<Shelves>()) {
  if (context_.is_gpu()) Ledger::of(context_).watch(shelves_);
}

Buffer BufferPool::take(std::size_t bytes) {
  const Allocation::Kind kind = context_.is_gpu() ? Allocation::Kind::device : Allocation::Kind::pageable;
  std::unique_ptr<const Allocation> allocation = shelves_->take(bytes);
  // Half of a budget is left to the decoders and the frames on their way here.
  const std::size_t share = allocation ? 0 : Ledger::of(context_).limits().memory_bytes / 2;
  while (!allocation && share > 0 && shelves_->owned_bytes + bytes > share && make_room_())
    allocation = shelves_->take(bytes);
  while (!allocation) {
    try {
      allocation = std::make_unique<Allocation>(context_, kind, bytes);
      shelves_->owned_bytes += bytes;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || !make_room_()) throw;
      allocation = shelves_->take(bytes);
    }
  }
  return {allocation.release(), [shelves = shelves_, bytes](const Allocation* idle) {
            shelves->put(bytes, std::unique_ptr<const Allocation>(idle));
          }};
}

}  // namespace cuvio::detail::h264
