#include "index/frame_clock.hpp"

#include <algorithm>
#include <cmath>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

// Damaged files can hold any number. Within these bounds no sum overflows.
constexpr std::int64_t max_ticks = std::int64_t{1} << 61;
constexpr std::int64_t max_duration = std::int64_t{1} << 40;

constexpr std::int64_t max_reordered_frames = 17;

std::int64_t nominal_duration(const Track& track) {
  const Rational rate = track.video.frame_rate.known() ? track.video.frame_rate : Rational{25, 1};
  return std::clamp<std::int64_t>(rescale(1, rate.inverse(), track.time_base), 1, max_duration);
}

std::int64_t first_pts(const Track& track) {
  const double ticks = track.start_seconds.value_or(0) / track.time_base.value();
  return std::abs(ticks) < static_cast<double>(max_ticks) ? std::llround(ticks) : 0;
}

}  // namespace

FrameClock::FrameClock(const Track& track)
    : next_pts_(first_pts(track)), usual_duration_(nominal_duration(track)) {}

void FrameClock::stamp(std::int64_t& pts, std::int64_t& duration) {
  // For a raw stream that states no rate, newer versions of libavformat fall back to one tick.
  const bool is_bogus = pts == no_timestamp && duration < usual_duration_ / 100;
  if (duration <= 0 || duration > max_duration || is_bogus) duration = usual_duration_;
  pts = pts < -max_ticks || pts > max_ticks ? next_pts_ : follow(pts);
  last_pts_ = pts;
  next_pts_ = pts + duration;
}

/// A clock that was set back keeps its intervals, until it is ahead again by itself.
std::int64_t FrameClock::follow(std::int64_t pts) {
  if (pts > last_pts_) {
    offset_ = 0;
  } else if (pts + offset_ < last_pts_ - max_reordered_frames * usual_duration_) {
    offset_ = next_pts_ - pts;
  }
  return pts + offset_ > last_pts_ ? pts + offset_ : next_pts_;
}

}  // namespace cuvio::detail
