#pragma once

#include <cstdint>
#include <deque>

#include "base/fail.hpp"
#include "cuvio/packet.hpp"

namespace cuvio::detail {

/// Lets an encoder count frames from 0, and turns its numbers back into timestamps. A decoding time that
/// is an earlier frame's timestamp never passes the packet's own, however the frame rate varies.
class FrameTimes {
 public:
  /// `frame_ticks` spaces the decoding times that come before the first frame.
  explicit FrameTimes(std::int64_t frame_ticks) : frame_ticks_(frame_ticks) {}

  /// Returns the frame's number.
  std::int64_t add(std::int64_t pts) {
    times_.push_back(pts);
    return first_ + std::ssize(times_) - 1;
  }

  bool started() const noexcept { return packets_ > 0; }

  /// Stamps the next packet, which holds frame `shown`. Decoding runs `delay` frames ahead of display.
  void stamp(Packet& packet, std::int64_t shown, std::int64_t delay) {
    const std::int64_t decoded = packets_++ - delay;
    if (shown < first_ || decoded > shown || shown >= first_ + std::ssize(times_)) {
      fail(ErrorCode::invalid_data, "the encoder returned frame {}, which is not one that it holds", shown);
    }
    for (; first_ < decoded; ++first_) times_.pop_front();
    packet.pts = times_[shown - first_];
    packet.dts = times_.front() - (first_ - decoded) * frame_ticks_;
  }

 private:
  std::int64_t frame_ticks_;
  std::int64_t packets_ = 0;
  std::int64_t first_ = 0;
  std::deque<std::int64_t> times_;
};

}  // namespace cuvio::detail
