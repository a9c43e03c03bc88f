#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "cuvio/frame.hpp"

namespace cuvio {

namespace detail {
class BatchBuffer;
}

/// Frames of one size and format in one block of their context's memory: picture after picture and plane
/// after plane, with no padding. A planar format is thus an NCHW tensor, and a packed one NHWC.
///
/// It is for code that cannot say on which streams it works, such as a tensor library. The pixels are
/// complete when a VideoReader hands them out, and after the last copy of the batch has gone, its memory is
/// reused only when all work queued in the context by then is done. Finding that out spoils a CUDA graph
/// capture that is under way, so do not read batches during one, or give the reader an allocator.
///
/// Copies share the pixels. A batch may outlive its reader, and is safe from several threads at once.
class CUVIO_API FrameBatch {
 public:
  /// A batch of no frames. All but size(), empty() and properties() throw ErrorCode::invalid_argument.
  FrameBatch() = default;

  std::size_t size() const noexcept { return properties().size(); }
  bool empty() const noexcept { return size() == 0; }

  /// Of each frame.
  std::span<const FrameProperties> properties() const noexcept;

  const Context& context() const;
  PixelFormat format() const;
  int width() const;
  int height() const;

  /// The first picture's pixels. Each next one starts frame_bytes() later.
  std::uint8_t* data() const;
  std::size_t frame_bytes() const;

  /// One of the frames, with no copy. It keeps the batch's memory alive.
  /// Throws ErrorCode::out_of_range if there is no such frame.
  Frame frame(std::size_t index) const;

  /// `count` frames from `first` on, likewise.
  FrameBatch slice(std::size_t first, std::size_t count) const;

  /// A new batch in the memory of any context, complete on return. Writes to this one must have finished.
  FrameBatch copy_to(const Context& destination) const;

 private:
  friend class detail::BatchBuffer;
  const detail::BatchBuffer& buffer() const;

  std::shared_ptr<const detail::BatchBuffer> buffer_;
};

}  // namespace cuvio
