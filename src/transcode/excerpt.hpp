#pragma once

#include <optional>

#include "read/frame_supply.hpp"

namespace cuvio::detail {

/// The frames from the one on show at a start to the last one that appears before an end.
///
/// A cut moves to the edge of its frame, so that a constant rate stays constant. Only a frame that is on show
/// for long is itself cut. Times are in the input's seconds.
class Excerpt {
 public:
  /// `start` and `end` may be infinite.
  Excerpt(FrameSupply supply, double start, double end);

  /// Nothing after the last frame.
  std::optional<Frame> read();

  /// Where the cuts fall: known from the first frame on, and after the last.
  double start() const noexcept { return start_; }
  double end() const noexcept { return end_; }

  /// Whether the video goes on beyond end().
  bool was_cut_short() const noexcept { return cut_short_; }

  /// The end of the last frame that was looked at.
  double reached() const noexcept { return reached_; }

 private:
  std::optional<Frame> read_first();
  std::optional<Frame> pull();
  void cut_end(Frame& frame);

  FrameSupply supply_;
  double start_;
  double end_;
  double reached_ = 0;
  std::optional<Frame> next_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  bool cut_short_ = false;
};

}  // namespace cuvio::detail
