#include "base/timeline.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

// Damaged files can hold any number. Within these bounds no sum overflows.
constexpr std::int64_t max_ticks = std::int64_t{1} << 59;
constexpr std::int64_t max_duration = std::int64_t{1} << 40;

constexpr int max_reordered_frames = 17;

// A clock that has run for fewer frames is none to return to.
constexpr int settling_frames = 4;

// A longer or an older leap ahead explains no step back, as catching up would spoil too much.
constexpr int max_leap_seconds = 60;
constexpr int max_leap_age = 300;

constexpr int disorder_per_step = 32;

bool is_time(std::int64_t ticks) { return ticks >= -max_ticks && ticks <= max_ticks; }

}  // namespace

Timeline::Rules Timeline::Rules::of(const Track& track) {
  constexpr double patience_seconds = 2;
  const Rational rate = track.video.frame_rate.known() ? track.video.frame_rate : Rational{25, 1};
  return {.usual_duration = to_ticks(rate.inverse().value(), track.time_base),
          .second = to_ticks(1, track.time_base),
          .patience = to_ticks(patience_seconds, track.time_base),
          .start = to_ticks(track.start_seconds.value_or(0), track.time_base)};
}

Timeline::Timeline(const Rules& rules)
    : rules_(rules),
      usual_(std::clamp<std::int64_t>(rules.usual_duration, 1, max_duration)),
      next_(is_time(rules.start) ? rules.start : 0) {}

bool Timeline::is_doubtful(std::int64_t pts) const {
  if (!is_time(pts)) return last_ == no_timestamp || last_given_ != no_timestamp;
  return last_ != no_timestamp && (pts + offset_ <= last_ || leaps(pts + offset_));
}

void Timeline::stamp(std::int64_t& pts, std::int64_t& duration, std::int64_t following) {
  // For a raw stream that states no rate, newer versions of libavformat fall back to one tick.
  const bool is_bogus = pts == no_timestamp && duration < usual_ / 100;
  if (duration <= 0 || duration > max_duration || is_bogus) duration = usual_;
  following = is_time(following) && is_doubtful(pts) ? following + offset_ : no_timestamp;
  if (last_ == no_timestamp) {
    if (is_time(pts)) last_given_ = pts;
    first_ = pts = is_time(pts) ? pts : following != no_timestamp ? following - duration : next_;
    frames_since_restart_ = settling_frames;
  } else {
    pts = is_time(pts) ? place(pts, following) : fill_in(following);
  }
  last_ = pts;
  next_ = pts + duration;
}

std::int64_t Timeline::place(std::int64_t pts, std::int64_t following) {
  const std::int64_t step = last_given_ == no_timestamp ? -1 : pts - last_given_;
  last_given_ = pts;
  note_step(step);
  const bool is_lone_fault = following > last_ && (pts + offset_ <= last_ || following < pts + offset_);
  if (is_lone_fault) return fill_in(following);
  if (leaps(pts + offset_)) undo_splice(pts);
  const bool was_repeated = std::exchange(was_repeated_, step == 0);
  if (pts + offset_ > last_) return pts + offset_;
  // With no more to go by, one repeat is taken for an extra frame, and several for a clock that stands still.
  const bool is_extra = step == 0 && !was_repeated && following == no_timestamp && !rules_.shows_repeats;
  if (is_extra && pts + offset_ == last_) return last_ + 1;
  return place_behind(pts + offset_, step);
}

void Timeline::note_step(std::int64_t step) {
  frames_since_restart_ = std::min(frames_since_restart_ + 1, settling_frames);
  disorder_ = std::clamp(disorder_ + (step < 0 ? disorder_per_step : -1), 0, 2 * disorder_per_step);
  if (step > usual_ + usual_ / 2 && step / max_leap_seconds <= rules_.second) {
    leap_ = std::max(leap_, step);
    frames_since_leap_ = 0;
  } else if (leap_ > 0 && ++frames_since_leap_ > max_leap_age) {
    leap_ = 0;
  }
}

/// Some files give their pictures the times at which they are decoded. Those are behind now and then, and
/// catching up each time would make a steady video stutter.
bool Timeline::is_shuffled() const { return disorder_ > disorder_per_step; }

/// What looked like a restart was none if the clock returns.
void Timeline::undo_splice(std::int64_t pts) {
  for (const std::int64_t offset : {earlier_offset_, std::int64_t{0}}) {
    const bool fits_better = std::abs(pts + offset - next_) < std::abs(pts + offset_ - next_);
    if (fits_better && pts + offset > last_ - max_reordered_frames * usual_) offset_ = offset;
  }
}

std::int64_t Timeline::fill_in(std::int64_t following) const {
  const bool is_tight = following > last_ && following <= next_ && !is_shuffled();
  return is_tight ? last_ + (following - last_ + 1) / 2 : next_;
}

std::int64_t Timeline::place_behind(std::int64_t time, std::int64_t step) {
  // Frames that are in order again catch up, at four times their speed.
  const auto hurried = [&](std::int64_t interval) {
    return is_shuffled() ? next_ : last_ + std::max<std::int64_t>(1, std::min(interval, usual_) / 4);
  };
  if (step > 0) return hurried(step);

  const std::int64_t lag = next_ - time;
  const std::int64_t explained = leap_ > 0 || step == 0 ? leap_ + max_reordered_frames * usual_ : 0;
  if (lag > std::max(rules_.patience, explained) || (step < 0 && time <= first_)) {
    if (std::exchange(frames_since_restart_, 0) == settling_frames) earlier_offset_ = offset_;
    offset_ += lag;
    first_ = next_;
    leap_ = 0;
  }
  return step < 0 && leap_ > 0 ? hurried(usual_) : next_;
}

}  // namespace cuvio::detail
