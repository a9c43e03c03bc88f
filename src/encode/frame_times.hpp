#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

#include "base/fail.hpp"
#include "cuvio/packet.hpp"

namespace cuvio::detail {

/// The one rule for the times of an encoder's packets, which come with the numbers of their frames.
///
/// With a reorder delay of d, packet n is decoded when frame n - d is shown. The first d packets are decoded
/// before the first frame, spaced as the first d frames are. So decoding times rise, and never pass a
/// packet's own timestamp, however the frame rate varies.
class FrameTimes {
 public:
  /// The next frame in display order.
  void add(std::int64_t pts, std::int64_t duration) { frames_.push_back({pts, duration}); }

  /// Whether enough frames are known for the next packet. At the video's end, any number is enough.
  bool can_stamp(int delay) const noexcept { return keeps_delay_ || first_ + std::ssize(frames_) > delay; }

  /// For a video that goes on after all its packets so far have been stamped. It keeps the whole delay
  /// however few frames are known, and spaces the first packets by the first frame's duration.
  void keep_whole_delay() noexcept { keeps_delay_ = keeps_delay_ || packets_ == 0; }

  /// Turns the next packet's frame number, which is in its `pts`, into its times.
  void stamp(Packet& packet, int delay) {
    const std::int64_t shown = packet.pts;
    const std::int64_t known = first_ + std::ssize(frames_);
    const std::int64_t lead = keeps_delay_ ? delay : std::min<std::int64_t>(delay, known - 1);
    const std::int64_t number = packets_++;
    // An encoder that does not reorder may drop a frame.
    const std::int64_t decoded = lead == 0 ? shown : number - lead;
    if (shown < first_ || decoded > shown || shown >= known) {
      fail(ErrorCode::invalid_data, "the encoder returned frame {}, which is not one that it holds", shown);
    }
    for (; first_ < decoded; ++first_) frames_.pop_front();
    packet.pts = frames_[shown - first_].pts;
    packet.duration = frames_[shown - first_].duration;
    packet.dts = frames_.front().pts;
    if (decoded < 0)
      packet.dts -=
          keeps_delay_ ? -decoded * frames_.front().duration : frames_[lead].pts - frames_[number].pts;
  }

 private:
  struct Times {
    std::int64_t pts;
    std::int64_t duration;
  };

  bool keeps_delay_ = false;
  std::int64_t packets_ = 0;
  std::int64_t first_ = 0;  // The number of the first of `frames_`.
  std::deque<Times> frames_;
};

}  // namespace cuvio::detail
