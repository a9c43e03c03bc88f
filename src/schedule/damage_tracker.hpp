#pragma once

#include <cstdint>
#include <deque>

#include "cuvio/frame.hpp"
#include "schedule/feed.hpp"

namespace cuvio::detail {

/// Compares the frames that come out of decoders with the pictures that went in. It counts those that are
/// lost, and marks the frames that follow damage until the next key frame, which decoders do not.
class DamageTracker {
 public:
  /// A segment's pictures whose frames have not come yet, in decoding order.
  using Due = std::deque<DuePicture>;

  /// Takes each frame, in display order.
  void check(FrameProperties& frame, Due& due);

  /// For when a segment has given all its frames.
  void settle(const Due& due);

  std::int64_t lost_frames() const noexcept { return undecoded_ + absent_; }

 private:
  DuePicture strike_off(const FrameProperties& frame, Due& due);
  void note_missing(const DuePicture& picture);
  std::int64_t frames_skipped_before(const FrameProperties& frame, bool near_damage);

  static constexpr int steady_steps = 8;

  bool spreading_ = false;
  std::int64_t undecoded_ = 0;  // Their packets were there.
  std::int64_t absent_ = 0;     // Only a gap in the timestamps tells of them.

  FrameProperties last_;
  std::int64_t missing_since_last_ = 0;
  int even_steps_ = steady_steps;  // Since the frame rate last varied.
};

}  // namespace cuvio::detail
