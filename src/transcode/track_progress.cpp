#include "transcode/track_progress.hpp"

#include <algorithm>

#include "base/packet_times.hpp"

namespace cuvio::detail {

TrackProgress::TrackProgress(const std::vector<Track>& others, int video, bool has_end)
    : video_(video), has_end_(has_end) {
  for (const Track& track : others) {
    const bool is_audio = track.kind == TrackKind::audio;
    // Subtitles are sparse, so waiting for the next one would hold a live recording up.
    if (!is_audio && !(track.kind == TrackKind::subtitle && has_end)) continue;
    tracks_[track.index] = {is_audio, track.start_seconds.value_or(-INFINITY),
                            track.start_seconds.value_or(0) + track.duration_seconds.value_or(INFINITY)};
  }
}

void TrackProgress::note(const Packet& packet) {
  const double time = start_of(packet);
  if (packet.track == video_) video_reached_ = std::fmax(video_reached_, time);
  const auto found = tracks_.find(packet.track);
  if (found == tracks_.end()) return;
  Progress& track = found->second;
  track.first = std::fmin(track.first, time);
  track.reached = std::fmax(track.reached, time);
  if (std::isfinite(video_reached_) && std::abs(time - video_reached_) > usual_reach) is_scattered_ = true;
}

void TrackProgress::restart() {
  video_reached_ = -INFINITY;
  for (auto& [index, track] : tracks_) track = {track.is_audio, track.start, track.end};
}

bool TrackProgress::has_all_from(double start) const {
  return std::ranges::all_of(tracks_, [&](const auto& each) {
    const Progress& track = each.second;
    return !track.is_audio || track.first <= start || track.end <= start;
  });
}

bool TrackProgress::has_all_until(double end) const {
  const bool is_far_past = video_reached_ > end + usual_reach;
  return std::ranges::all_of(tracks_, [&](const auto& each) {
    const Progress& track = each.second;
    constexpr double last_packet_seconds = 1;
    const bool may_have_more = track.start < end && track.reached < track.end - last_packet_seconds;
    const bool is_awaited = has_end_ && may_have_more && (track.is_audio || is_scattered_);
    return track.reached >= end || (is_far_past && !is_awaited);
  });
}

}  // namespace cuvio::detail
