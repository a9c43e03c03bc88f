#include "mux/hls/live.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "io/output.hpp"

namespace cuvio::detail {
namespace {

namespace fs = std::filesystem;

// Segments end at frames, so one may be this much longer than was asked for.
constexpr double usual_excess_seconds = 0.25;

void write_whole(const std::string& path, const std::string& text, bool overwrite) {
  OutputFile file(path, overwrite, Durability::when_replacing);
  file.write(text);
  file.commit();
}

std::int64_t segments_made(const HlsMedia& media) { return media.first_number + std::ssize(media.segments); }

double seconds_after_first(const HlsMedia& media) {
  double seconds = 0;
  for (const HlsSegment& segment : std::span(media.segments).subspan(1)) seconds += segment.seconds;
  return seconds;
}

}  // namespace

LivePlaylists::LivePlaylists(const std::string& master_path, HlsFolder& folder, const MuxerOptions& options,
                             int parts)
    : master_path_(fs::absolute(master_path)),
      folder_(folder),
      overwrite_(options.overwrite),
      window_(options.segment_window),
      parts_(parts),
      target_(target_duration(options.segment_seconds + usual_excess_seconds)) {}

void LivePlaylists::add_track() {
  const std::lock_guard lock(mutex_);
  if (tracks_++ == 0) folder_.publish_now();
}

void LivePlaylists::update(HlsMedia& media, bool has_ended) {
  if (media.segments.empty()) return;
  const std::lock_guard lock(mutex_);
  Listed& listed = listed_[media.stem];
  if (!has_ended && segments_made(media) == segments_made(listed.media)) return;
  if (const double seconds = media.segments.back().seconds; target_duration(seconds) > target_) {
    log(LogLevel::warning, "{}: a segment of {} lasts {:.1f} s, at which players may stall", master_path_,
        media.stem, seconds);
    target_ = target_duration(seconds);
  }
  slide(media, listed);
  listed.media = media;
  write_whole(folder_.draft_of(media.playlist_name()), live_playlist(media, target_, has_ended), true);
  write_master(has_ended);
  // RFC 8216 has a segment stay for its own duration and the playlist's, once it has left that.
  for (; listed.leaving.size() > media.segments.size() + 1; listed.leaving.pop_front()) {
    std::error_code ignored;
    fs::remove(folder_.draft_of(listed.leaving.front()), ignored);
  }
}

void LivePlaylists::slide(HlsMedia& media, Listed& listed) const {
  // It also has a playlist last for three target durations, which segments of under a second need more for.
  const double least_seconds = 3 * (static_cast<double>(target_) - usual_excess_seconds);
  while (media.segments.size() > window_ && seconds_after_first(media) >= least_seconds) {
    listed.leaving.push_back(media.segments.front().name);
    media.segments.erase(media.segments.begin());
    ++media.first_number;
  }
}

void LivePlaylists::write_master(bool has_ended) {
  std::vector<HlsMedia> all;
  int variants = 0;
  bool has_waited = has_ended;
  for (const auto& [stem, listed] : listed_) {
    all.push_back(listed.media);
    if (listed.media.track.kind == TrackKind::video) ++variants;
    has_waited = has_waited || segments_made(listed.media) > 1;
  }
  // A player reads it once, so it waits for all variants, and a little for the sound.
  if (variants < parts_ || (all.size() < tracks_ && !has_waited)) return;
  std::ranges::stable_sort(all, {}, [](const HlsMedia& media) { return media.stem.size(); });
  std::string text = master_playlist(all, folder_.name());
  if (text != master_) write_whole(master_path_, text, overwrite_ || !master_.empty());
  master_ = std::move(text);
}

}  // namespace cuvio::detail
