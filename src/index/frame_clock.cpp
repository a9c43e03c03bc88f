#include "index/frame_clock.hpp"

#include <algorithm>
#include <limits>

namespace cuvio::detail {
namespace {

constexpr int coarse_ticks_per_frame = 4;
constexpr int parts_of_a_coarse_tick = 16;

int parts_for(const Track& track) {
  const bool is_coarse = Timeline::Rules::of(track).usual_duration < coarse_ticks_per_frame;
  const bool fits = track.time_base.den < std::numeric_limits<int>::max() / parts_of_a_coarse_tick;
  return is_coarse && fits ? parts_of_a_coarse_tick : 1;
}

}  // namespace

FrameClock::FrameClock(const Track& track)
    : time_base_(track.time_base),
      parts_(parts_for(track)),
      timeline_(in_parts(Timeline::Rules::of(track))) {}

std::int64_t FrameClock::in_parts(std::int64_t ticks) const {
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / parts_;
  return ticks >= -most && ticks <= most ? ticks * parts_ : no_timestamp;
}

Timeline::Rules FrameClock::in_parts(Timeline::Rules rules) const {
  rules.usual_duration = std::max<std::int64_t>(1, rules.usual_duration);
  for (std::int64_t* ticks : {&rules.usual_duration, &rules.second, &rules.patience, &rules.start})
    *ticks = in_parts(*ticks);
  return rules;
}

void FrameClock::stamp(std::int64_t& pts, std::int64_t& duration, std::int64_t following) {
  pts = in_parts(pts);
  duration = in_parts(duration);
  timeline_.stamp(pts, duration, in_parts(following));
  is_fine_ = is_fine_ || pts % parts_ != 0;
  if (is_fine_) return;
  pts /= parts_;
  duration /= parts_;
}

}  // namespace cuvio::detail
