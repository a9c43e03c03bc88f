#include "read/batch_reading.hpp"

#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "frame/batch_buffer.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

constexpr std::size_t frames_per_launch = 8;

FrameShape shape_of(const PictureDescription& picture) {
  return {picture.format, picture.width, picture.height};
}

void append_properties(std::span<const Frame> frames, std::span<const PictureDescription> outputs,
                       std::vector<FrameProperties>& properties) {
  for (std::size_t index = 0; index < frames.size(); ++index)
    properties.emplace_back(frames[index]).appearance = outputs[index].appearance;
}

}  // namespace

void BatchReading::pack(std::size_t count, const Write& write) {
  std::vector<Frame> frames;
  std::vector<PictureDescription> outputs;
  std::size_t written = 0;
  const auto launch = [&] {
    if (!frames.empty()) write(frames, written, outputs);
    written += frames.size();
    frames.clear();
    outputs.clear();
  };
  PictureDescription source;
  PictureDescription output;
  for (std::size_t place = 0; place < count; ++place) {
    std::optional<Frame> frame;
    try {
      frame = next_frame();
    } catch (...) {
      if (place == 0) throw;
      failure_ = std::current_exception();
    }
    if (!frame) break;
    if (description_of(*frame) != source) {
      source = description_of(*frame);
      const Transform* const transform = reader_.pending_transform();
      const FrameShape before =
          shape_of(std::exchange(output, transform ? transform->describe(source) : source));
      if (place > 0 && shape_of(output) != before) {
        left_over_ = std::move(frame);
        break;
      }
    }
    frames.push_back(std::move(*frame));
    outputs.push_back(output);
    if (frames.size() == frames_per_launch) launch();
  }
  launch();
}

FrameBatch BatchReading::read(std::size_t count) {
  if (count == 0) fail(ErrorCode::invalid_argument, "a batch must have room for 1 frame or more");
  if (!stream_) stream_.emplace(reader_.context());
  std::optional<BatchBuffer> buffer;
  const auto write = [&](std::span<const Frame> frames, std::size_t place,
                         std::span<const PictureDescription> outputs) {
    if (!buffer) {
      buffer.emplace(reader_.context(), shape_of(outputs.front()), count, reader_.allocator());
      buffer->order_after_allocation(*stream_);
    }
    append_properties(frames, outputs, buffer->properties);
    if (const Transform* const transform = reader_.pending_transform()) {
      transform->apply(frames, buffer->picture(place), frames.size() * buffer->frame_bytes(), *stream_);
    } else {
      for (const Frame& frame : frames) buffer->copy_in(place++, frame, *stream_);
    }
  };
  try {
    pack(count, write);
  } catch (...) {
    if (buffer) stream_->synchronize();  // The memory goes back to its owner now.
    throw;
  }
  if (!buffer) return {};
  stream_->synchronize();
  return BatchBuffer::make_batch(std::move(*buffer));
}

FrameBatch BatchReading::read_all(std::size_t count) {
  if (count == 0) return {};
  FrameBatch batch = read(count);
  require_no_left_over();
  return batch;
}

std::vector<FrameProperties> BatchReading::fill(std::size_t count, void* tensor, std::size_t tensor_bytes,
                                                CUstream stream, std::optional<std::pair<int, int>> size) {
  std::vector<FrameProperties> properties;
  pack(count,
       [&](std::span<const Frame> frames, std::size_t place, std::span<const PictureDescription> outputs) {
         if (size && *size != std::pair(outputs[0].width, outputs[0].height)) {
           fail(ErrorCode::invalid_argument, "these frames are {}x{}, and the tensor's are {}x{}",
                outputs[0].width, outputs[0].height, size->first, size->second);
         }
         const std::size_t bytes = picture_bytes(outputs[0].format, outputs[0].width, outputs[0].height);
         if (bytes * count > tensor_bytes) {
           fail(ErrorCode::invalid_argument, "{} frames need {} bytes, and the tensor has {}", count,
                bytes * count, tensor_bytes);
         }
         reader_.pending_transform()->apply(frames, static_cast<std::uint8_t*>(tensor) + place * bytes,
                                            frames.size() * bytes, stream);
         append_properties(frames, outputs, properties);
       });
  require_no_left_over();
  return properties;
}

void BatchReading::require_no_left_over() {
  if (failure_) std::rethrow_exception(failure_);
  if (left_over_)
    fail(ErrorCode::invalid_argument, "these frames differ in size or format; ask for one size and format");
}

std::optional<Frame> BatchReading::next_frame() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return left_over_ ? std::exchange(left_over_, std::nullopt) : reader_.read_waiting();
}

void BatchReading::drop_left_over() noexcept {
  left_over_.reset();
  failure_ = nullptr;
}

}  // namespace cuvio::detail
