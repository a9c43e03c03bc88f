#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>

#include "cuvio/frame.hpp"
#include "schedule/feed.hpp"

namespace cuvio::detail {

struct Losses {
  std::int64_t frames = 0;
  std::int64_t holes = 0;
};

/// Compares the frames that come out of decoders with the pictures that went in. It counts those that are
/// lost, and marks the frames that follow damage until the next key frame, which decoders do not.
class DamageTracker {
 public:
  /// A segment's pictures whose frames have not come yet, in decoding order.
  using Due = std::deque<DuePicture>;

  /// Takes each frame, in display order.
  void check(FrameProperties& frame, Due& due);

  /// For when a segment has given all its frames.
  void settle(const Due& due);

  /// By how much the counts have changed since the last call. A frame that comes late lowers them.
  Losses take_losses() noexcept;

 private:
  /// From the first sign of damage to the next sound key frame. A frame that is lost may show in both counts.
  struct Stretch {
    std::int64_t undecoded = 0;  ///< Their packets were there.
    std::int64_t skipped = 0;    ///< By the gaps in the timestamps.
    std::int64_t least = 0;
    bool is_steady = false;  ///< The frame rate has been, so that gaps count.

    std::int64_t lost() const { return std::max({undecoded, is_steady ? skipped : 0, least}); }
  };

  DuePicture strike_off(const FrameProperties& frame, Due& due);
  void note_missing(const DuePicture& picture);
  Stretch& stretch();
  std::int64_t frames_skipped_before(const FrameProperties& frame);
  void note_pace(std::int64_t skipped);

  bool spreading_ = false;
  std::optional<Stretch> stretch_;
  Losses earlier_;  // Frames without those of the stretch.
  Losses taken_;

  FrameProperties latest_;
  int even_steps_ = 0;
  int uneven_frames_ = 0;  // Since the frame rate was last steady, with the frames that were skipped in them.
  std::int64_t recently_skipped_ = 0;
};

}  // namespace cuvio::detail
