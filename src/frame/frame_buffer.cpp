#include "frame/frame_buffer.hpp"

#include "base/arithmetic.hpp"
#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "context/ledger.hpp"
#include "context/spare_handles.hpp"
#include "cuvio/limits.hpp"
#include "driver/cuda.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

using limits::max_side;

/// Fills in the planes' geometry and offsets, and returns the end of the last one.
///
/// NVENC finds every plane from the first one's pitch and row count, and a CUDA texture must start at a
/// multiple of 512 bytes: hence pitches of 256 bytes and even row counts, in chroma planes too.
std::size_t lay_out(const FrameShape& shape, Planes& planes, std::array<std::size_t, max_planes>& offsets) {
  const LayoutTraits& layout = traits(shape.format.layout);
  const int narrowing = layout.planes >= 3 ? layout.chroma_shift_x : 0;
  const int shortening = layout.chroma_shift_y;
  const std::size_t row_bytes = plane_shape(shape.format, round_up(shape.width, 2), 1, 0).row_bytes;
  const auto pitch = round_up<std::size_t>(row_bytes, 256 << narrowing);
  const int rows = round_up(shape.height, layout.planes >= 3 ? 2 << shortening : 2);

  std::size_t end = 0;
  for (int index = 0; index < layout.planes; ++index) {
    const PlaneShape extent = plane_shape(shape.format, shape.width, shape.height, index);
    planes[index] = {nullptr, index == 0 ? pitch : pitch >> narrowing, extent.width, extent.height};
    offsets[index] = end;
    end += planes[index].pitch * (index == 0 ? rows : rows >> shortening);
  }
  return end;
}

}  // namespace

void validate(const FrameShape& shape) {
  if (shape.width < 1 || shape.height < 1 || shape.width > max_side || shape.height > max_side) {
    fail(ErrorCode::invalid_argument, "a frame cannot be {}x{}: each side must be from 1 to {}", shape.width,
         shape.height, max_side);
  }
}

std::size_t padded_bytes(const FrameShape& shape) {
  constexpr std::size_t overread = 64;  // FFmpeg's vector code reads a little past the last row.
  Planes planes{};
  std::array<std::size_t, max_planes> offsets{};
  return round_up<std::size_t>(lay_out(shape, planes, offsets) + overread, 512);
}

Planes padded_planes(const FrameShape& shape, std::uint8_t* base) {
  Planes planes{};
  std::array<std::size_t, max_planes> offsets{};
  lay_out(shape, planes, offsets);
  for (int index = 0; index < plane_count(shape.format); ++index) planes[index].data = base + offsets[index];
  return planes;
}

Planes packed_planes(const FrameShape& shape, std::uint8_t* base) {
  Planes planes{};
  for (int index = 0; index < plane_count(shape.format); ++index) {
    const PlaneShape extent = plane_shape(shape.format, shape.width, shape.height, index);
    planes[index] = {base, extent.row_bytes, extent.width, extent.height};
    base += extent.row_bytes * extent.height;
  }
  return planes;
}

Allocation::Kind allocation_kind(const Context& context, Memory memory) {
  if (!context.is_gpu()) return Allocation::Kind::pageable;
  return memory == Memory::device ? Allocation::Kind::device : Allocation::Kind::pinned;
}

FrameBuffer::FrameBuffer(const Context& context, Memory memory, const FrameShape& shape, const Planes& planes,
                         std::shared_ptr<void> owner)
    : context_(context),
      memory_(context.is_gpu() ? memory : Memory::host),
      shape_(shape),
      planes_(planes),
      owner_(std::move(owner)),
      own_event_(SpareHandles::event(context)) {}

FrameBuffer::~FrameBuffer() {
  bool finished = closes_ == 0;
  if (!finished) {
    release_in(context_, [&] {
      last_use().synchronize();
      finished = true;
    });
  }
  if (!finished || lost_order_) release_in(context_, [this] { Ledger::of(context_).keep_no_spares(); });
}

Frame FrameBuffer::make_frame(std::shared_ptr<FrameBuffer> buffer) {
  Frame frame;
  frame.buffer_ = std::move(buffer);
  return frame;
}

std::uint64_t FrameBuffer::open(CUstream stream) {
  require_stream_of(context_, stream);
  const std::lock_guard lock(mutex_);
  if (lost_order_) std::rethrow_exception(lost_order_);
  if (closes_ > 0) last_use().wait_on(stream);
  return closes_;
}

void FrameBuffer::close(CUstream stream, std::uint64_t opened_at,
                        const std::shared_ptr<const Event>& recorded) noexcept {
  if (!context_.is_gpu() || in_forked_child()) return;
  const std::lock_guard lock(mutex_);
  try {
    // An access that overlapped this one closed first. The one event has to stand for both.
    const bool overlapped = closes_ != opened_at;
    if (overlapped) last_use().wait_on(stream);
    if (overlapped || !recorded) own_event_.record(stream);
    shared_event_ = overlapped ? nullptr : recorded;
    ++closes_;
  } catch (...) {
    lost_order_ = std::current_exception();
  }
}

void FrameBuffer::synchronize() {
  require_alive(context_);  // Pinned memory goes with its context.
  std::shared_ptr<const Event> shared;
  {
    const std::lock_guard lock(mutex_);
    if (lost_order_) std::rethrow_exception(lost_order_);
    if (closes_ == 0) return;
    shared = shared_event_;
  }
  (shared ? *shared : own_event_).synchronize();
}

}  // namespace cuvio::detail
