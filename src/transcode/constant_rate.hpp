#pragma once

#include <cstdint>
#include <optional>

#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "transcode/caption_queue.hpp"
#include "transcode/excerpt.hpp"

namespace cuvio::detail {

/// Drops and repeats frames to give one for each tick of a rate, from time 0 on: the frame on show then, or
/// the next one if that is about to appear. All captions are kept, and a frame's user data goes with its
/// first showing.
class ConstantRate {
 public:
  /// With `own_pixels`, no two frames that come out share their pixels, so each can be drawn on.
  ConstantRate(FrameSupply supply, Rational rate, bool own_pixels);

  std::optional<Frame> read();

 private:
  /// Goes to the frame for the next tick. False if there is none.
  bool advance();
  bool current_fills(std::int64_t tick) const;
  Frame copy_of_current();

  FrameSupply supply_;
  Rational period_;
  bool own_pixels_;
  CaptionQueue captions_;
  bool has_begun_ = false;
  std::int64_t tick_ = 0;
  std::optional<Frame> current_;
  std::optional<Frame> next_;
  std::optional<FramePool> pool_;
  std::optional<Stream> stream_;
};

}  // namespace cuvio::detail
