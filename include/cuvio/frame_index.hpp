#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "cuvio/export.hpp"
#include "cuvio/time.hpp"

namespace cuvio {

/// Frames by their number, from 0, in the order in which a VideoReader reads them through.
using FrameNumbers = std::vector<std::int64_t>;

/// Every frame of a video, with its time. VideoReader::index() makes it from the packets, without decoding.
///
/// Times are seconds on the file's own clock, as Frame::seconds() has them, so the first frame may lie before
/// or after 0. A number or a time that the video does not have is an ErrorCode::out_of_range.
class CUVIO_API FrameIndex {
 public:
  struct Entry {
    std::int64_t pts = 0;
    std::int64_t duration = 0;
    bool key_frame = false;
  };

  /// `frames` are in ascending order of `pts`.
  FrameIndex(std::vector<Entry> frames, Rational time_base);

  std::int64_t size() const noexcept { return static_cast<std::int64_t>(frames_.size()); }
  Rational time_base() const noexcept { return time_base_; }
  const Entry& operator[](std::int64_t number) const;

  double seconds(std::int64_t number) const;

  /// When the last frame ends.
  double end_seconds() const;

  /// The frame on show at that time, in seconds. Between 0 and a late start, that is the first one.
  std::int64_t at_time(double time) const;

  /// The frame whose own time is nearest, for times that were rounded, as in a data set's float32 labels.
  /// It may be `tolerance` seconds off at most. Without one, the time may lie half a frame outside the video.
  std::int64_t nearest(double time, std::optional<double> tolerance = {}) const;

  /// `first`, `first + stride` and so on, below `end`, which may lie beyond the last frame.
  FrameNumbers range(std::int64_t first, std::int64_t end = std::numeric_limits<std::int64_t>::max(),
                     std::int64_t stride = 1) const;

  /// The frames on show from `start` until just before `end`, which may lie beyond the video's.
  FrameNumbers between(double start, double end = std::numeric_limits<double>::infinity()) const;

  /// The frames on show at `start`, 1 / `fps` later and so on, before `end`. They repeat at a high rate.
  FrameNumbers at_rate(double fps, double start, double end = std::numeric_limits<double>::infinity()) const;

  /// The middle frames of `count` equal parts of the video.
  FrameNumbers evenly_spaced(std::int64_t count) const;

  FrameNumbers key_frames() const;

 private:
  std::vector<Entry> frames_;
  Rational time_base_;
};

}  // namespace cuvio
