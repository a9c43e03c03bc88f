#include "read/batch_reading.hpp"

#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "frame/batch_buffer.hpp"

namespace cuvio::detail {
namespace {

FrameShape shape_of(const PictureDescription& picture) {
  return {picture.format, picture.width, picture.height};
}

/// Fills one batch. Frames are transformed straight into it, several at a time.
class Packer {
 public:
  Packer(const Stream& stream, const Transform* transform, std::size_t capacity)
      : stream_(stream), transform_(transform), capacity_(capacity) {}

  bool full() const { return buffer_ && buffer_->properties.size() == capacity_; }

  /// False if the frame's size or format is not the batch's.
  bool add(const Frame& frame) {
    if (const PictureDescription source = description_of(frame); !buffer_ || source != source_) {
      output_ = transform_ != nullptr ? transform_->describe(source) : source;
      source_ = source;
    }
    if (!buffer_) buffer_.emplace(stream_.context(), shape_of(output_), capacity_);
    if (shape_of(output_) != buffer_->shape()) return false;

    constexpr std::size_t frames_per_launch = 8;
    if (pending_.size() == frames_per_launch) write_pending();
    pending_.push_back(frame);
    buffer_->properties.emplace_back(frame).appearance = output_.appearance;
    return true;
  }

  FrameBatch finish() {
    if (!buffer_) return {};
    write_pending();
    stream_.synchronize();
    return BatchBuffer::make_batch(std::move(*buffer_));
  }

 private:
  void write_pending() {
    std::size_t place = buffer_->properties.size() - pending_.size();
    if (transform_ != nullptr) {
      transform_->apply(pending_, buffer_->picture(place), pending_.size() * buffer_->frame_bytes(), stream_);
    } else {
      for (const Frame& frame : pending_) buffer_->copy_in(place++, frame, stream_);
    }
    pending_.clear();
  }

  const Stream& stream_;
  const Transform* transform_;
  std::size_t capacity_;
  PictureDescription source_;
  PictureDescription output_;
  std::optional<BatchBuffer> buffer_;
  std::vector<Frame> pending_;
};

}  // namespace

FrameBatch BatchReading::read(std::size_t count, const NextFrame& next_frame, const Transform* transform) {
  if (count == 0) fail(ErrorCode::invalid_argument, "a batch must have room for 1 frame or more");
  if (!stream_) stream_.emplace(context_);
  Packer packer(*stream_, transform, count);
  for (bool first = true; !packer.full(); first = false) {
    std::optional<Frame> frame;
    try {
      frame = next_frame();
    } catch (...) {
      if (first) throw;
      failure_ = std::current_exception();
    }
    if (frame && packer.add(*frame)) continue;
    left_over_ = std::move(frame);
    break;
  }
  return packer.finish();
}

FrameBatch BatchReading::read_all(std::size_t count, const NextFrame& next_frame,
                                  const Transform* transform) {
  if (count == 0) return {};
  FrameBatch batch = read(count, next_frame, transform);
  if (take_left_over()) {
    fail(ErrorCode::invalid_argument, "these frames differ in size or format; ask for one size and format");
  }
  return batch;
}

std::optional<Frame> BatchReading::take_left_over() {
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return std::exchange(left_over_, std::nullopt);
}

void BatchReading::drop_left_over() noexcept {
  left_over_.reset();
  failure_ = nullptr;
}

}  // namespace cuvio::detail
