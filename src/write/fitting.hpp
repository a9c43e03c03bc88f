#pragma once

#include <optional>

#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio::detail {

/// `asked_for` if that is known, else what the frame's duration says, if anything.
Rational frame_rate_of(const Frame& frame, Rational asked_for);

/// Decides from a writer's first frame what video to make, and fits every frame to it in one transform.
class FrameFitter {
 public:
  /// `codec` is FFmpeg's name. With `upright`, the container has no way to say how to turn the picture.
  /// Frames are fitted as if they had gone through `first_step`, as a rule within the same launch.
  FrameFitter(const Context& context, const Frame& first, const std::optional<TransformOptions>& first_step,
              const WriterOptions& options, const std::string& codec, bool upright);

  /// What to open the encoder with.
  const VideoDescription& video() const noexcept { return video_; }

  /// `encoder` is the one that was opened so.
  Frame fit(const Frame& frame, const Encoder& encoder);

 private:
  /// Without an orientation that the container will tell.
  Appearance as_fitted(Appearance appearance) const;
  TransformOptions options_for(const Encoder& encoder, bool has_first_shape) const;

  Context context_;
  Stream stream_;
  bool upright_;
  std::array<float, 2> value_range_;
  std::optional<TransformOptions> step_options_;
  PictureDescription first_source_;
  PictureDescription first_;  // After the first step.
  TransformOptions first_options_;
  VideoDescription video_;

  std::optional<Transform> joined_;  // Both steps, for frames of the first one's shape.
  std::optional<Transform> first_step_;
  std::optional<Transform> as_first_;
  std::optional<Transform> between_bars_;
};

}  // namespace cuvio::detail
