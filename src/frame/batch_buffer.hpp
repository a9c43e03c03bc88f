#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cuvio/batch_allocator.hpp"
#include "cuvio/frame_batch.hpp"
#include "cuvio/stream.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio::detail {

/// A FrameBatch while it is being filled.
class BatchBuffer {
 public:
  /// Without an allocator, the memory is the library's.
  BatchBuffer(Context context, const FrameShape& shape, std::size_t capacity,
              const BatchAllocator& allocator = {});

  static FrameBatch make_batch(BatchBuffer filled);

  const Context& context() const noexcept { return context_; }
  const FrameShape& shape() const noexcept { return shape_; }
  std::size_t frame_bytes() const noexcept { return frame_bytes_; }
  std::uint8_t* picture(std::size_t index) const noexcept { return pixels_.get() + index * frame_bytes_; }

  /// Comes before the first write on each stream.
  void order_after_allocation(CUstream stream) const;

  /// Queues a copy of a frame of this shape into the place of that picture.
  void copy_in(std::size_t index, const Frame& frame, CUstream stream) const;

  /// Copies pictures to an earlier place that they do not overlap, and waits for that.
  void move_pictures(std::size_t from, std::size_t to, std::size_t count) const;

  /// The picture as a frame with no properties, which keeps the memory alive.
  Frame wrap(std::size_t index) const;

  /// Shares the memory.
  BatchBuffer slice(std::size_t first, std::size_t count) const;

  std::vector<FrameProperties> properties;  ///< One for each picture that is there.

 private:
  BatchBuffer(const BatchBuffer& whole, std::size_t first);
  void allocate(const BatchAllocator& allocator, std::size_t bytes);

  Context context_;
  FrameShape shape_;
  std::size_t frame_bytes_;
  std::shared_ptr<std::uint8_t> pixels_;
  std::optional<Event> allocated_;
};

}  // namespace cuvio::detail
