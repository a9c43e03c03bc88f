#pragma once

#include <cmath>
#include <map>
#include <vector>

#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio::detail {

/// In seconds: how far from its frames an ordinary file stores the other tracks' packets.
inline constexpr double usual_reach = 30;

/// Which part of the audio and the subtitles has been read. A file may store them anywhere, so the video's
/// time does not tell. Times are in the input's seconds.
class TrackProgress {
 public:
  TrackProgress() = default;

  /// An input that `has_end` may be read on for as long as something is missing.
  TrackProgress(const std::vector<Track>& others, int video, bool has_end);

  void note(const Packet& packet);

  /// Forgets the packets so far, as after a seek.
  void restart();

  /// Whether no audio from that time on lies before the place where reading has restarted.
  bool has_all_from(double start) const;

  /// Whether nothing up to that time is still to come.
  bool has_all_until(double end) const;

 private:
  struct Progress {
    bool is_audio;
    double start;  // As far as the header tells.
    double end;
    double first = INFINITY;
    double reached = -INFINITY;
  };

  std::map<int, Progress> tracks_;
  int video_ = -1;
  bool has_end_ = false;
  double video_reached_ = -INFINITY;
  bool is_scattered_ = false;  // A packet has come far from its frames.
};

}  // namespace cuvio::detail
