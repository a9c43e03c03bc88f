#include "read/time_origin.hpp"

#include <algorithm>
#include <cmath>

#include "demux/demuxer_access.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {

double audible_start(const Track& audio, const Track& video) {
  const double start = audio.start_seconds.value_or(INFINITY);
  return video.start_seconds.value_or(0) < 0 ? start : std::max(start, 0.0);
}

double player_start(const Demuxer& demuxer, const Track& video) {
  double start = video.start_seconds.value_or(0);
  for (const Track& track : demuxer.tracks()) {
    if (track.kind == TrackKind::audio &&
        !in_other_programs(DemuxerAccess::container(demuxer), video.index, track.index))
      start = std::min(start, audible_start(track, video));
  }
  return start;
}

}  // namespace cuvio::detail
