#include "demux/subtitle_index.hpp"

#include <map>
#include <string_view>

#include "base/packet_times.hpp"
#include "demux/display_tags.hpp"
#include "demux/ebml.hpp"

namespace cuvio::detail {
namespace {

enum IndexId : std::uint32_t {
  whole_segment = 0x18538067,
  seek_head = 0x114d9b74,
  seek_entry = 0x4dbb,
  seek_id = 0x53ab,
  seek_position = 0x53ac,
  all_tracks = 0x1654ae6b,
  one_track = 0xae,
  track_number = 0xd7,
  track_type = 0x83,
  cue_list = 0x1c53bb6b,
  cue_point = 0xbb,
  cue_time = 0xb3,
  cue_position = 0xb7,
  cue_track = 0xf7,
  cue_duration = 0xb2,
};

template <class Visit>
void for_each_child(const std::optional<EbmlElement>& parent, IndexId id, Visit visit) {
  if (!parent) return;
  for (auto child = parent->find(id); child; child = parent->find(id, &*child)) visit(*child);
}

std::optional<EbmlElement> find_cues(const EbmlElement& segment) {
  std::optional<EbmlElement> cues = segment.find(cue_list);
  for_each_child(segment.find(seek_head), seek_entry, [&](const EbmlElement& entry) {
    if (!cues && entry.number(seek_id) == cue_list)
      cues = segment.child_at(segment.body + entry.number(seek_position));
  });
  return cues && cues->id == cue_list ? cues : std::nullopt;
}

}  // namespace

std::optional<std::int64_t> start_of_matroska_subtitles_at(const ReadAt& read, std::int64_t time) {
  constexpr int subtitle_type = 17;
  const std::optional<EbmlElement> segment = EbmlElement{&read}.find(whole_segment);
  if (!segment) return std::nullopt;
  struct Subtitles {
    bool is_indexed = false;
    std::optional<std::int64_t> open_since =
        {};  // One with no duration, such as a picture, lasts until the next.
  };
  std::map<std::int64_t, Subtitles> tracks;
  for_each_child(segment->find(all_tracks), one_track, [&](const EbmlElement& track) {
    if (track.number(track_type) == subtitle_type) tracks[track.number(track_number)] = {};
  });
  std::int64_t earliest = time;
  for_each_child(find_cues(*segment), cue_point, [&](const EbmlElement& point) {
    for_each_child(point, cue_position, [&](const EbmlElement& position) {
      const auto track = tracks.find(position.number(cue_track));
      if (track == tracks.end()) return;
      const std::int64_t start = point.number(cue_time);
      const std::int64_t duration = position.number(cue_duration);
      track->second.is_indexed = true;
      if (start + duration > time) earliest = std::min(earliest, start);
      if (start <= time) track->second.open_since = duration == 0 ? std::optional(start) : std::nullopt;
    });
  });
  for (const auto& [number, track] : tracks) {
    if (!track.is_indexed) return std::nullopt;
    earliest = std::min(earliest, track.open_since.value_or(time));
  }
  return earliest;
}

std::optional<double> start_of_subtitles_at(const AVFormatContext& container, double seconds) {
  const std::string_view name = container.iformat->name;
  // In MP4 they never overlap, and a seek finds the one on show in each track.
  if (name.starts_with("mov,")) return seconds;
  if (!name.starts_with("matroska,")) return std::nullopt;
  const Rational tick = from_av(container.streams[0]->time_base);
  const std::int64_t position = avio_tell(container.pb);
  const auto start = start_of_matroska_subtitles_at(reading_from(*container.pb), to_ticks(seconds, tick));
  avio_seek(container.pb, position, SEEK_SET);
  return start ? std::optional(to_seconds(*start, tick)) : std::nullopt;
}

}  // namespace cuvio::detail
