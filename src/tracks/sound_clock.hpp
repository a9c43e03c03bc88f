#pragma once

#include <cmath>
#include <deque>
#include <optional>

#include "base/timeline.hpp"
#include "demux/packet_source.hpp"

namespace cuvio::detail {

/// Puts an audio track's packets on the clock that a reader gives the frames. Where the file's clock restarts
/// they move by as much as the video does, or without a video go on where they ended.
class SoundClock {
 public:
  /// `source` gives the packets of these tracks.
  SoundClock(PacketSource source, const Track& audio, const std::optional<Track>& video);

  /// The audio's next packet.
  std::optional<Packet> read();

 private:
  bool read_ahead();
  void follow_video(const Packet& packet);
  double offset_after_restart(double own_step);

  PacketSource source_;
  int audio_track_;
  Timeline audio_;
  std::deque<Packet> ahead_;

  // All times are in seconds.
  double offset_ = 0;

  std::optional<Timeline> video_;
  double video_offset_ = 0;
  double video_end_ = NAN;  // Since its last restart, as the file has it.
  double video_resumes_ = 0;
  int unsettled_ = 0;  // So many pictures may yet be the first to be shown after the restart.
};

}  // namespace cuvio::detail
