#include "schedule/damage_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace cuvio::detail {
namespace {

// A picture is decoded at most this long after one that is shown later.
constexpr std::ptrdiff_t max_reordered = 32;

// A longer gap is taken for a jump of the clock.
constexpr double max_gap_seconds = 60;

constexpr int steady_steps = 8;

}  // namespace

void DamageTracker::check(FrameProperties& frame, Due& due) {
  const DuePicture picture = strike_off(frame, due);
  if (frame.key_frame) spreading_ = false;
  frame.damaged = frame.damaged || spreading_;
  if (frame.damaged && !picture.disposable) spreading_ = true;

  earlier_.holes += picture.holes;
  if (frame.damaged || picture.follows_loss) {
    std::int64_t& least = stretch().least;
    if (!frame.damaged) least = 1;
  }
  const std::int64_t skipped = frames_skipped_before(frame);
  if (!stretch_) return note_pace(skipped);
  stretch_->skipped += skipped;
  if (frame.key_frame && !frame.damaged) earlier_.frames += std::exchange(stretch_, std::nullopt)->lost();
}

Losses DamageTracker::take_losses() noexcept {
  const Losses all{earlier_.frames + (stretch_ ? stretch_->lost() : 0), earlier_.holes};
  const Losses before = std::exchange(taken_, all);
  return {all.frames - before.frames, all.holes - before.holes};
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
    if (stretch_ && stretch_->undecoded > 0) --stretch_->undecoded;  // It was given up too soon.
    return {};
  }
  const DuePicture picture = *own;
  const auto later = due.erase(own);
  // Without a timestamp it stands for any such picture, which keeps the count right.
  if (frame.pts == no_timestamp) return {.holes = picture.holes};

  // Timestamps can be out of order in a sound file, and picture orders in a damaged one.
  const bool near_damage = frame.damaged || spreading_;
  // What is decoded later and shown long before is on a clock that has restarted.
  const auto horizon =
      std::find_if(later, later + std::min(max_reordered, due.end() - later), [&](const DuePicture& each) {
        const double lag = static_cast<double>(picture.pts) - static_cast<double>(each.pts);
        return each.pts != no_timestamp && frame.duration > 0 &&
               lag > max_reordered * static_cast<double>(frame.duration);
      });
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
  earlier_.holes += picture.holes;
  if (!picture.certain) return;
  ++stretch().undecoded;
  if (!picture.disposable) spreading_ = true;
}

DamageTracker::Stretch& DamageTracker::stretch() {
  // Lost B-frames leave their gaps just before the first frame that shows the damage.
  if (!stretch_)
    stretch_ = {.skipped = std::exchange(recently_skipped_, 0), .is_steady = uneven_frames_ <= steady_steps};
  return *stretch_;
}

/// How many frames fit between the latest and this one. It is -1 for a frame that comes late, into a gap.
std::int64_t DamageTracker::frames_skipped_before(const FrameProperties& frame) {
  const bool is_timed = frame.pts != no_timestamp && latest_.pts != no_timestamp && latest_.duration > 0;
  if (is_timed && frame.pts <= latest_.pts && stretch_) return -1;
  const FrameProperties before = std::exchange(latest_, frame);
  if (!is_timed) return 0;
  const double ticks = static_cast<double>(frame.pts) - static_cast<double>(before.pts);
  const bool is_jump = std::abs(ticks) * frame.time_base.value() > max_gap_seconds;
  return is_jump ? 0 : std::llround(ticks / static_cast<double>(before.duration)) - 1;
}

void DamageTracker::note_pace(std::int64_t skipped) {
  even_steps_ = skipped == 0 ? std::min(even_steps_ + 1, steady_steps) : 0;
  if (skipped != 0 || uneven_frames_ > 0) uneven_frames_ = std::min(uneven_frames_ + 1, steady_steps + 1);
  recently_skipped_ += skipped;
  if (even_steps_ < steady_steps) return;
  uneven_frames_ = 0;
  recently_skipped_ = 0;
}

}  // namespace cuvio::detail
