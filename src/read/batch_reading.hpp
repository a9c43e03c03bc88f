#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "cuvio/frame_batch.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"

namespace cuvio::detail {

/// Packs a reader's frames into batches.
class BatchReading {
 public:
  using NextFrame = std::function<std::optional<Frame>()>;

  explicit BatchReading(Context context) : context_(std::move(context)) {}

  /// Up to `count` frames, through `transform` unless that is null. A frame of another size or format, or an
  /// error, ends the batch and is left over.
  FrameBatch read(std::size_t count, const NextFrame& next_frame, const Transform* transform);

  /// Exactly `count` frames, or an error.
  FrameBatch read_all(std::size_t count, const NextFrame& next_frame, const Transform* transform);

  /// Returns or throws what ended the last batch, once. The reader owes that before its next frame.
  std::optional<Frame> take_left_over();
  void drop_left_over() noexcept;

 private:
  Context context_;
  std::optional<Stream> stream_;
  std::optional<Frame> left_over_;
  std::exception_ptr failure_;
};

}  // namespace cuvio::detail
