#pragma once

#include <cstdint>

#include "cuvio/track.hpp"

namespace cuvio::detail {

/// The library's one rule for the times of a track, which docs/time.md explains. It takes frames in display
/// order, and gives each a time later than the last:
///
/// 1. A time that fits is kept.
/// 2. One that is missing, repeated or out of order is replaced, and later frames return to their own.
/// 3. A clock that restarts is spliced: it goes on after the last frame, with its own intervals.
///
/// All times and durations are in one time base.
class Timeline {
 public:
  struct Rules {
    std::int64_t usual_duration = 1;
    std::int64_t second = 1;

    /// A clock that is set back by no more than this has not restarted.
    std::int64_t patience = 0;

    /// The first frame's time, if nothing tells it.
    std::int64_t start = 0;

    /// Whether a frame that repeats the last one's time is meant to be shown for its whole duration.
    bool shows_repeats = false;

    /// For a track of a file. They are patient, since the file's other tracks may have gone on as before.
    static Rules of(const Track& track);
  };

  explicit Timeline(const Rules& rules);
  explicit Timeline(const Track& track) : Timeline(Rules::of(track)) {}

  /// Whether the time of the frame after would help to place a frame that has this one.
  bool is_doubtful(std::int64_t pts) const;

  /// `following` is the time that the next frame has, if that is known.
  void stamp(std::int64_t& pts, std::int64_t& duration, std::int64_t following = no_timestamp);

  /// By how much restarts have moved the clock.
  std::int64_t offset() const noexcept { return offset_; }

 private:
  bool leaps(std::int64_t time) const { return time > next_ + usual_ / 2; }
  bool is_shuffled() const;
  std::int64_t place(std::int64_t pts, std::int64_t following);
  void note_step(std::int64_t step);
  void undo_splice(std::int64_t pts);
  std::int64_t fill_in(std::int64_t following) const;
  std::int64_t place_behind(std::int64_t time, std::int64_t step);

  Rules rules_;
  std::int64_t usual_;

  std::int64_t first_ = no_timestamp;  // Since the last restart.
  std::int64_t last_ = no_timestamp;
  std::int64_t next_;  // When the last frame ends.
  std::int64_t last_given_ = no_timestamp;

  std::int64_t offset_ = 0;
  std::int64_t earlier_offset_ = 0;
  int frames_since_restart_ = 0;

  std::int64_t leap_ = 0;  // The longest of late. A step back may only be the end of it.
  int frames_since_leap_ = 0;
  int disorder_ = 0;  // Rises with each step back, and falls with each frame.
  bool was_repeated_ = false;
};

}  // namespace cuvio::detail
