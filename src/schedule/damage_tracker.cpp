#include "schedule/damage_tracker.hpp"

#include <algorithm>
#include <cmath>

namespace cuvio::detail {
namespace {

// A picture is decoded at most this long after one that is shown later.
constexpr std::ptrdiff_t max_reordered = 32;

// A longer gap is taken for a jump of the clock.
constexpr double max_gap_seconds = 60;

}  // namespace

void DamageTracker::check(FrameProperties& frame, Due& due) {
  const DuePicture picture = strike_off(frame, due);
  if (frame.key_frame) spreading_ = false;
  frame.damaged = frame.damaged || spreading_;
  if (frame.damaged && !picture.disposable) spreading_ = true;

  const bool near_damage = frame.damaged || last_.damaged || picture.follows_loss || missing_since_last_ > 0;
  const std::int64_t skipped = frames_skipped_before(frame, near_damage);
  absent_ += std::max<std::int64_t>(skipped - missing_since_last_, picture.follows_loss && !frame.damaged);
  missing_since_last_ = 0;
  last_ = frame;
}

void DamageTracker::settle(const Due& due) {
  for (const DuePicture& picture : due) note_missing(picture);
  spreading_ = false;  // The next segment depends on nothing before it.
}

/// Removes the frame's picture, and those that should have been shown before it.
DuePicture DamageTracker::strike_off(const FrameProperties& frame, Due& due) {
  const auto own =
      std::find_if(due.begin(), due.end(), [&](const auto& each) { return each.pts == frame.pts; });
  if (own == due.end()) {
    if (undecoded_ > 0) --undecoded_;  // It was given up too soon.
    return {};
  }
  const DuePicture picture = *own;
  const auto later = due.erase(own);
  // Without a timestamp it stands for any such picture, which keeps the count right.
  if (frame.pts == no_timestamp) return {};

  // Timestamps can be out of order in a sound file, and picture orders in a damaged one.
  const bool near_damage = frame.damaged || spreading_;
  const auto horizon = later + std::min(max_reordered, due.end() - later);
  const auto kept = std::remove_if(due.begin(), horizon, [&](const DuePicture& each) {
    const bool passed =
        each.pts != no_timestamp && each.pts < picture.pts && (near_damage || each.order < picture.order);
    if (passed) note_missing(each);
    return passed;
  });
  due.erase(kept, horizon);
  return picture;
}

void DamageTracker::note_missing(const DuePicture& picture) {
  if (!picture.certain) return;
  ++undecoded_;
  ++missing_since_last_;
  if (!picture.disposable) spreading_ = true;
}

/// How many frames fit between the last and this one, if the video's rate has been steady.
std::int64_t DamageTracker::frames_skipped_before(const FrameProperties& frame, bool near_damage) {
  if (frame.pts == no_timestamp || last_.pts == no_timestamp || last_.duration <= 0) return 0;
  const double ticks = static_cast<double>(frame.pts) - static_cast<double>(last_.pts);
  const double steps = std::round(ticks / static_cast<double>(last_.duration));
  if (!near_damage) {
    even_steps_ = steps == 1 ? std::min(even_steps_ + 1, steady_steps) : 0;
    return 0;
  }
  const bool is_gap = steps > 1 && ticks * frame.time_base.value() <= max_gap_seconds;
  return is_gap && even_steps_ == steady_steps ? std::llround(steps) - 1 : 0;
}

}  // namespace cuvio::detail
