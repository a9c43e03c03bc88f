#pragma once

#include <algorithm>

#include "base/timeline.hpp"
#include "cuvio/frame.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Gives frames rising timestamps in an encoder's time base, and durations.
class Timing {
 public:
  Timing(Rational time_base, Rational frame_rate)
      : time_base_(time_base),
        frame_time_(frame_rate.inverse()),
        // Frames come as their writer wants them shown, so all but the least step back starts a new scene.
        timeline_({.usual_duration = ticks_of(1),
                   .second = rescale(1, {1, 1}, time_base_),
                   .patience = ticks_of(2),
                   .shows_repeats = true}) {}

  void stamp(FrameProperties& frame) {
    if (frame.pts != no_timestamp && frame.time_base.known()) {
      anchor_ = rescale(frame.pts, frame.time_base, time_base_);
      since_anchor_ = 0;
    }
    // Frames with no time are counted from the last that had one, so that rounding does not add up.
    frame.pts = anchor_ + ticks_of(since_anchor_++);
    const bool has_duration = frame.duration > 0 && frame.time_base.known();
    frame.duration =
        has_duration ? std::max<std::int64_t>(1, rescale(frame.duration, frame.time_base, time_base_)) : 0;
    frame.time_base = time_base_;
    timeline_.stamp(frame.pts, frame.duration);
  }

 private:
  std::int64_t ticks_of(std::int64_t frames) const { return rescale(frames, frame_time_, time_base_); }

  Rational time_base_;
  Rational frame_time_;
  Timeline timeline_;
  std::int64_t anchor_ = 0;
  std::int64_t since_anchor_ = 0;
};

}  // namespace cuvio::detail
