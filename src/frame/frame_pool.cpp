#include "cuvio/frame_pool.hpp"

#include <algorithm>
#include <deque>
#include <list>
#include <mutex>
#include <vector>

#include "context/ledger.hpp"
#include "cuvio/error.hpp"
#include "driver/cuda.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio {
namespace {

using detail::FrameBuffer;
using detail::FrameShape;

// Frames are allocated several at a time: each allocation is slow, is rounded up to 2 MiB, and each free
// waits for the whole GPU.
constexpr std::size_t max_slab_bytes = std::size_t{64} << 20;
constexpr std::size_t max_slab_frames = 32;

// Memory for a shape is freed when this many frames of other shapes have been handed out since its last.
constexpr std::uint64_t stale_after = 256;

/// One allocation, cut into frames of one shape.
struct Slab {
  std::size_t bytes = 0;
  std::deque<FrameBuffer> buffers;
  std::size_t in_use = 0;
};

struct Slot {
  Slab* slab;
  FrameBuffer* buffer;
};

/// The slabs of one shape.
struct Shelf {
  FrameShape shape;
  std::list<Slab> slabs;
  std::deque<Slot> idle;  // Oldest first, so that the GPU has most likely finished with the next one.
  std::size_t frames = 0;
  std::uint64_t last_used = 0;
};

}  // namespace

class FramePool::Impl : public detail::Reclaimable, public std::enable_shared_from_this<Impl> {
 public:
  Impl(Context context, Memory memory) : context_(std::move(context)), memory_(memory) {}

  const Context& context() const noexcept { return context_; }

  Frame acquire(const FrameShape& shape) {
    detail::validate(shape);
    if (Frame frame = take_idle(shape, {})) return frame;
    // One thread grows the pool, without keeping the others from returning frames or from taking them.
    const std::lock_guard growing(grow_mutex_);
    if (Frame frame = take_idle(shape, {})) return frame;
    return take_idle(shape, grow(shape));
  }

  void reclaim() override { trim(false); }

  std::size_t reserved_bytes() {
    const std::lock_guard lock(mutex_);
    std::size_t bytes = 0;
    for (const Shelf& shelf : shelves_) {
      for (const Slab& slab : shelf.slabs) bytes += slab.bytes;
    }
    return bytes;
  }

  /// With `for_good`, slabs that are still in use go as soon as their last frame returns.
  void trim(bool for_good) {
    if (context_.is_gpu() && detail::in_forked_child()) return;
    std::list<Slab> idle;
    const std::lock_guard lock(mutex_);
    closed_ = closed_ || for_good;
    idle = take_idle_slabs(acquisitions_ + 1);
  }

 private:
  Shelf& shelf_for(const FrameShape& shape) {
    for (Shelf& shelf : shelves_) {
      if (shelf.shape == shape) return shelf;
    }
    return shelves_.emplace_back(Shelf{shape, {}, {}});
  }

  /// Shelves the `fresh` slabs first. The frame is empty if none is idle.
  Frame take_idle(const FrameShape& shape, std::list<Slab> fresh) {
    std::list<Slab> stale;  // Freed after the lock is dropped.
    std::unique_lock lock(mutex_);
    Shelf& shelf = shelf_for(shape);
    for (Slab& slab : fresh) {
      for (FrameBuffer& buffer : slab.buffers) shelf.idle.push_back({&slab, &buffer});
      shelf.frames += slab.buffers.size();
    }
    shelf.slabs.splice(shelf.slabs.end(), fresh);
    shelf.last_used = ++acquisitions_;
    if (shelves_.size() > 1 && acquisitions_ > stale_after)
      stale = take_idle_slabs(acquisitions_ - stale_after);
    if (shelf.idle.empty()) return {};
    const Slot slot = shelf.idle.front();
    shelf.idle.pop_front();
    ++slot.slab->in_use;
    lock.unlock();
    return FrameBuffer::make_frame(std::shared_ptr<FrameBuffer>(
        slot.buffer,
        [pool = shared_from_this(), &shelf, slot](FrameBuffer*) { pool->give_back(shelf, slot); }));
  }

  std::list<Slab> grow(const FrameShape& shape) {
    std::unique_lock lock(mutex_);
    const std::size_t held = shelf_for(shape).frames;
    lock.unlock();
    const std::size_t fitting = std::min(max_slab_frames, max_slab_bytes / detail::padded_bytes(shape));
    const std::size_t frames = std::max<std::size_t>(1, std::min(fitting, held / 2));
    try {
      return make_slab(shape, frames);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::out_of_memory || frames == 1) throw;
      return make_slab(shape, 1);
    }
  }

  std::list<Slab> make_slab(const FrameShape& shape, std::size_t frames) {
    const std::size_t frame_bytes = detail::padded_bytes(shape);
    const auto block = std::make_shared<detail::Allocation>(
        context_, detail::allocation_kind(context_, memory_), frames * frame_bytes);
    std::list<Slab> made(1);
    made.front().bytes = frames * frame_bytes;
    for (std::size_t index = 0; index < frames; ++index) {
      made.front().buffers.emplace_back(
          context_, memory_, shape, detail::padded_planes(shape, block->data() + index * frame_bytes), block);
    }
    return made;
  }

  /// Removes the unused slabs of the shapes that were last asked for before `acquisition`.
  std::list<Slab> take_idle_slabs(std::uint64_t acquisition) {
    std::list<Slab> taken;
    for (Shelf& shelf : shelves_) {
      if (shelf.last_used >= acquisition) continue;
      std::erase_if(shelf.idle, [](const Slot& slot) { return slot.slab->in_use == 0; });
      for (auto next = shelf.slabs.begin(); next != shelf.slabs.end();) {
        const auto slab = next++;
        if (slab->in_use > 0) continue;
        shelf.frames -= slab->buffers.size();
        taken.splice(taken.end(), shelf.slabs, slab);
      }
    }
    shelves_.remove_if(
        [&](const Shelf& shelf) { return shelf.slabs.empty() && shelf.last_used < acquisition; });
    return taken;
  }

  void give_back(Shelf& shelf, const Slot& slot) noexcept {
    if (context_.is_gpu() && detail::in_forked_child()) return;
    std::list<Slab> idle;
    const std::lock_guard lock(mutex_);
    shelf.idle.push_back(slot);
    if (--slot.slab->in_use == 0 && closed_) idle = take_idle_slabs(acquisitions_ + 1);
  }

  Context context_;
  Memory memory_;
  std::mutex grow_mutex_;
  std::mutex mutex_;
  std::list<Shelf> shelves_;
  std::uint64_t acquisitions_ = 0;
  bool closed_ = false;
};

FramePool::FramePool(Context context, Memory memory) {
  // Frames share the pool's state, and the pool's copies share this second count. When it ends, a frame that
  // the application keeps holds on to its own slab and no more.
  const auto state = std::make_shared<Impl>(std::move(context), memory);
  if (memory == Memory::device) detail::Ledger::of(state->context()).watch(state);
  impl_ = std::shared_ptr<Impl>(state.get(), [state](Impl*) { state->trim(true); });
}

Frame FramePool::acquire(PixelFormat format, int width, int height) const {
  return impl_->acquire({format, width, height});
}

const Context& FramePool::context() const noexcept { return impl_->context(); }
std::size_t FramePool::reserved_bytes() const { return impl_->reserved_bytes(); }
void FramePool::trim() const { impl_->trim(false); }

}  // namespace cuvio
