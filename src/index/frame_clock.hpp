#pragma once

#include <cstdint>

#include "cuvio/track.hpp"

namespace cuvio::detail {

/// Gives each frame of a track, in display order, a duration and a timestamp later than the last. Those that
/// the container gave are kept wherever they fit.
class FrameClock {
 public:
  explicit FrameClock(const Track& track);

  void stamp(std::int64_t& pts, std::int64_t& duration);

 private:
  std::int64_t follow(std::int64_t pts);

  std::int64_t last_pts_ = no_timestamp;
  std::int64_t next_pts_;
  std::int64_t usual_duration_;
  std::int64_t offset_ = 0;
};

}  // namespace cuvio::detail
