#include "cuvio/frame_batch.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "frame/batch_buffer.hpp"
#include "frame/copy.hpp"
#include "frame/layout_traits.hpp"
#include "frame/lent_memory.hpp"

namespace cuvio {
namespace detail {

BatchBuffer::BatchBuffer(Context context, const FrameShape& shape, std::size_t capacity,
                         const BatchAllocator& allocator)
    : context_(std::move(context)),
      shape_(shape),
      frame_bytes_(picture_bytes(shape.format, shape.width, shape.height)) {
  constexpr std::size_t overread = 64;  // FFmpeg's vector code reaches a little past the last row.
  if (capacity > std::numeric_limits<std::size_t>::max() / 2 / frame_bytes_) {
    fail(ErrorCode::out_of_memory, "a batch of {} frames fits in no memory", capacity);
  }
  const std::size_t bytes = capacity * frame_bytes_ + overread;
  if (allocator) {
    allocate(allocator, bytes);
  } else {
    pixels_ = lend_memory(context_, bytes);
  }
}

void BatchBuffer::allocate(const BatchAllocator& allocator, std::size_t bytes) {
  const ContextGuard guard(context_);
  const BatchMemory memory = allocator(bytes);
  if (!memory.data) fail(ErrorCode::out_of_memory, "the allocator gave no memory for {} bytes", bytes);
  if (reinterpret_cast<std::uintptr_t>(memory.data.get()) % sizeof(float) != 0)
    fail(ErrorCode::invalid_argument, "the allocator's memory is not aligned to 4 bytes");
  pixels_ = std::static_pointer_cast<std::uint8_t>(memory.data);
  if (!context_.is_gpu()) return;
  require_device_memory_of(context_, pixels_.get());
  require_stream_of(context_, memory.stream);
  allocated_.emplace(context_).record(memory.stream);
}

void BatchBuffer::order_after_allocation(CUstream stream) const {
  if (allocated_) allocated_->wait_on(stream);
}

BatchBuffer::BatchBuffer(const BatchBuffer& whole, std::size_t first)
    : context_(whole.context_),
      shape_(whole.shape_),
      frame_bytes_(whole.frame_bytes_),
      pixels_(whole.pixels_, whole.picture(first)) {}

BatchBuffer BatchBuffer::slice(std::size_t first, std::size_t count) const {
  BatchBuffer part(*this, first);
  const auto wanted = std::span(properties).subspan(first, count);
  part.properties.assign(wanted.begin(), wanted.end());
  return part;
}

FrameBatch BatchBuffer::make_batch(BatchBuffer filled) {
  FrameBatch batch;
  batch.buffer_ = std::make_shared<BatchBuffer>(std::move(filled));
  return batch;
}

void BatchBuffer::copy_in(std::size_t index, const Frame& frame, CUstream stream) const {
  if (context_.is_gpu())
    return copy_to_device(frame, context_, packed_planes(shape_, picture(index)), stream);
  Frame place = wrap(index);
  transfer(frame, place);
}

void BatchBuffer::move_pictures(std::size_t from, std::size_t to, std::size_t count) const {
  const Stream stream(context_);
  for (std::size_t step = 0; step < count; ++step) copy_in(to + step, wrap(from + step), stream);
  stream.synchronize();
}

Frame BatchBuffer::wrap(std::size_t index) const {
  const auto buffer = std::make_shared<FrameBuffer>(context_, Memory::device, shape_,
                                                    packed_planes(shape_, picture(index)), pixels_);
  buffer->mark_wrapped();  // It has none of the padding that the library's own frames have.
  return FrameBuffer::make_frame(buffer);
}

}  // namespace detail

const detail::BatchBuffer& FrameBatch::buffer() const {
  if (!buffer_) detail::fail(ErrorCode::invalid_argument, "the batch has no frames");
  return *buffer_;
}

std::span<const FrameProperties> FrameBatch::properties() const noexcept {
  return buffer_ ? std::span(buffer_->properties) : std::span<const FrameProperties>();
}

const Context& FrameBatch::context() const { return buffer().context(); }
PixelFormat FrameBatch::format() const { return buffer().shape().format; }
int FrameBatch::width() const { return buffer().shape().width; }
int FrameBatch::height() const { return buffer().shape().height; }
std::uint8_t* FrameBatch::data() const { return buffer().picture(0); }
std::size_t FrameBatch::frame_bytes() const { return buffer().frame_bytes(); }

Frame FrameBatch::frame(std::size_t index) const {
  const FrameBatch one = slice(index, 1);
  Frame frame = one.buffer_->wrap(0);
  frame.set_properties(one.properties().front());
  return frame;
}

FrameBatch FrameBatch::slice(std::size_t first, std::size_t count) const {
  if (first > size() || count > size() - first) {
    detail::fail(ErrorCode::out_of_range, "there is no frame {} in a batch of {}", std::max(first, size()),
                 size());
  }
  return count == 0 ? FrameBatch() : detail::BatchBuffer::make_batch(buffer_->slice(first, count));
}

FrameBatch FrameBatch::copy_to(const Context& destination) const {
  detail::BatchBuffer copied(destination, buffer().shape(), size());
  for (std::size_t index = 0; index < size(); ++index) {
    Frame place = copied.wrap(index);  // Its destruction waits for the copy.
    transfer(buffer_->wrap(index), place);
  }
  copied.properties = buffer_->properties;
  return detail::BatchBuffer::make_batch(std::move(copied));
}

}  // namespace cuvio
