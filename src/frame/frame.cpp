#include "cuvio/frame.hpp"

#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "driver/cuda.hpp"
#include "frame/frame_buffer.hpp"

namespace cuvio {
namespace {

using detail::fail;
using detail::FrameBuffer;

/// Calls the application's function when it is dropped, once it has been given one.
struct ReleaseCall {
  std::function<void()> release;
  ~ReleaseCall() {
    if (release) release();
  }
};

detail::Planes planes_of(const ExternalPixels& pixels) {
  detail::Planes planes{};
  const auto sample_bytes = static_cast<std::size_t>(bytes_per_sample(pixels.format.sample));
  for (int index = 0; index < plane_count(pixels.format); ++index) {
    const PlaneShape shape = plane_shape(pixels.format, pixels.width, pixels.height, index);
    const std::size_t pitch = pixels.pitches[index] == 0 ? shape.row_bytes : pixels.pitches[index];
    if (pixels.planes[index] == nullptr) {
      fail(ErrorCode::invalid_argument, "{} has {} planes, and plane {} is null", to_string(pixels.format),
           plane_count(pixels.format), index);
    }
    if (pitch < shape.row_bytes) {
      fail(ErrorCode::invalid_argument, "plane {} has a pitch of {} bytes, and its rows take {}", index,
           pitch, shape.row_bytes);
    }
    if ((pitch | reinterpret_cast<std::uintptr_t>(pixels.planes[index])) % sample_bytes != 0) {
      fail(ErrorCode::invalid_argument, "plane {} is not aligned to its {}-byte samples", index,
           sample_bytes);
    }
    planes[index] = {static_cast<std::uint8_t*>(pixels.planes[index]), pitch, shape.width, shape.height};
  }
  return planes;
}

}  // namespace

void detail::require_device_memory_of(const Context& context, const void* address) {
  const ContextGuard guard(context);
  const auto pointer = reinterpret_cast<CUdeviceptr>(address);
  CUcontext owner = nullptr;
  const CUresult status = detail::cuda().cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, pointer);
  if (status == CUDA_ERROR_INVALID_VALUE) {
    fail(ErrorCode::invalid_argument, "{} is not GPU memory; wrap host memory with Memory::host", address);
  }
  detail::check(status, "look up a pointer's context");
  // Stream-ordered and virtual allocations belong to a device, and to no context.
  int device = context.device();
  if (owner == nullptr) {
    detail::check(detail::cuda().cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer),
                  "look up a pointer's device");
  }
  if (device != context.device() || (owner != nullptr && owner != context.handle())) {
    fail(ErrorCode::wrong_context, "the memory at {} belongs to another context; wrap it with that one",
         address);
  }
}

double FrameProperties::seconds() const noexcept {
  if (pts == no_timestamp || !time_base.known()) return std::numeric_limits<double>::quiet_NaN();
  return static_cast<double>(pts) * time_base.num / time_base.den;
}

FrameAccess::FrameAccess(std::shared_ptr<FrameBuffer> buffer, std::optional<CUstream> stream)
    : buffer_(std::move(buffer)), stream_(stream) {
  if (stream_) {
    opened_at_ = buffer_->open(*stream_);
  } else {
    buffer_->synchronize();
  }
}

FrameAccess::~FrameAccess() {
  if (buffer_ && stream_) buffer_->close(*stream_, opened_at_);
}

FrameAccess::FrameAccess(FrameAccess&& other) noexcept = default;

FrameAccess& FrameAccess::operator=(FrameAccess&& other) noexcept {
  FrameAccess closing(std::move(other));
  std::swap(buffer_, closing.buffer_);
  std::swap(stream_, closing.stream_);
  std::swap(opened_at_, closing.opened_at_);
  return *this;
}

Plane FrameAccess::plane(int index) const {
  if (!buffer_) fail(ErrorCode::invalid_argument, "the access has been moved from");
  const PixelFormat format = buffer_->shape().format;
  if (index < 0 || index >= plane_count(format)) {
    fail(ErrorCode::invalid_argument, "{} has no plane {}", to_string(format), index);
  }
  return buffer_->planes()[index];
}

Frame::Frame(const Context& context, PixelFormat format, int width, int height, Memory memory) {
  const detail::FrameShape shape{format, width, height};
  detail::validate(shape);
  const auto block = std::make_shared<detail::Allocation>(context, detail::allocation_kind(context, memory),
                                                          detail::padded_bytes(shape));
  buffer_ = std::make_shared<FrameBuffer>(context, memory, shape, padded_planes(shape, block->data()), block);
}

Frame Frame::wrap(const Context& context, ExternalPixels pixels) {
  const detail::FrameShape shape{pixels.format, pixels.width, pixels.height};
  detail::validate(shape);
  const detail::Planes planes = planes_of(pixels);
  if (context.is_gpu() && pixels.memory == Memory::device) {
    for (int index = 0; index < plane_count(shape.format); ++index) {
      detail::require_device_memory_of(context, planes[index].data);
    }
  }
  const auto owner = std::make_shared<ReleaseCall>();
  Frame frame =
      FrameBuffer::make_frame(std::make_shared<FrameBuffer>(context, pixels.memory, shape, planes, owner));
  frame.buffer_->mark_wrapped();
  // An access that opens and closes at once marks the stream's queued work as the producer.
  if (pixels.stream) static_cast<void>(frame.access(*pixels.stream));
  owner->release = std::move(pixels.release);
  return frame;
}

const FrameBuffer& Frame::buffer() const {
  if (!buffer_) fail(ErrorCode::invalid_argument, "the frame has no pixels");
  return *buffer_;
}

const Context& Frame::context() const { return buffer().context(); }
Memory Frame::memory() const { return buffer().memory(); }
PixelFormat Frame::format() const { return buffer().shape().format; }
int Frame::width() const { return buffer().shape().width; }
int Frame::height() const { return buffer().shape().height; }

FrameAccess Frame::access(CUstream stream) const {
  buffer();
  return {buffer_, stream};
}

FrameAccess Frame::access() const {
  buffer();
  return {buffer_, std::nullopt};
}

Frame Frame::to_host() const {
  if (memory() == Memory::host) return *this;
  // Pageable memory: pinning a frame for one copy takes longer than the copy.
  return to(Context::cpu());
}

Frame Frame::to(const Context& destination) const {
  if (context() == destination && (memory() == Memory::device || !destination.is_gpu())) return *this;
  Frame moved(destination, format(), width(), height());
  transfer(*this, moved);
  return moved;
}

}  // namespace cuvio
