#pragma once

#include <cstdint>

#include "base/timeline.hpp"

namespace cuvio::detail {

/// The Timeline of a track's frames. Where the track's ticks are as long as its frames, there is no room
/// between two frames for a third, and one wrong time would move all later ones. So the first time that needs
/// that room changes to a finer time base.
class FrameClock {
 public:
  explicit FrameClock(const Track& track);

  // As in Timeline. They take the track's ticks, and stamp() gives those of time_base().
  bool is_doubtful(std::int64_t pts) const { return timeline_.is_doubtful(in_parts(pts)); }
  void stamp(std::int64_t& pts, std::int64_t& duration, std::int64_t following);

  /// How many ticks of time_base() make one of the track's.
  int fineness() const noexcept { return is_fine_ ? parts_ : 1; }
  Rational time_base() const noexcept { return {time_base_.num, time_base_.den * fineness()}; }

 private:
  std::int64_t in_parts(std::int64_t ticks) const;
  Timeline::Rules in_parts(Timeline::Rules rules) const;

  Rational time_base_;
  int parts_;  // Of a tick.
  Timeline timeline_;
  bool is_fine_ = false;
};

}  // namespace cuvio::detail
