#include "demux/edit_lists.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "base/packet_times.hpp"
#include "demux/display_tags.hpp"
#include "demux/input_kind.hpp"

namespace cuvio::detail {
namespace {

// Damaged files can hold any number. Within these bounds no sum overflows.
constexpr std::uint64_t max_edits = 1 << 16;
constexpr std::int64_t max_ticks = std::int64_t{1} << 44;

bool is_sane(std::int64_t ticks) { return ticks > -max_ticks && ticks < max_ticks; }

/// libavformat's table has each edit with what is decoded around it, so the times step back between two.
bool steps_back(AVStream* stream) {
  for (int number = 1; number < avformat_index_get_entries_count(stream); ++number) {
    const std::int64_t before = avformat_index_get_entry(stream, number - 1)->timestamp;
    if (avformat_index_get_entry(stream, number)->timestamp < before) return true;
  }
  return false;
}

}  // namespace

EditLists::EditLists(AVFormatContext& container) {
  AVIOContext* const io = container.pb;
  if (kind_of(container) != InputKind::iso_media || io == nullptr || io->seekable == 0 ||
      std::ranges::none_of(std::span(container.streams, container.nb_streams), steps_back)) {
    return;
  }
  const std::int64_t position = avio_tell(io);
  read_edits(container);
  if (!tracks_.empty()) read_media_times(container);
  avio_seek(io, position, SEEK_SET);
}

void EditLists::read_edits(const AVFormatContext& container) {
  const ReadAt read = reading_from(*container.pb);
  const std::optional<Box> movie = find_movie(read);
  const std::optional<Box> header = descend(read, movie, {"mvhd"});
  if (!header) return;
  const double movie_ticks = field_after_dates(read, *header);
  const std::map<int, Box> boxes = tracks_in(read, movie);
  for (const AVStream* stream : std::span(container.streams, container.nb_streams)) {
    const AVMediaType type = stream->codecpar->codec_type;
    if (!boxes.contains(stream->id) || (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO)) continue;
    const std::optional<Box> list = descend(read, boxes.at(stream->id), {"edts", "elst"});
    if (!list) continue;
    const int bytes = read(list->body, 1) == "\1" ? 8 : 4;
    const std::uint64_t count = std::min(from_big_endian(read(list->body + 4, 4)), max_edits);
    const Rational time_base = from_av(stream->time_base);
    EditedTrack track{.is_video = type == AVMEDIA_TYPE_VIDEO, .reach = to_ticks(1, time_base)};
    std::int64_t start = 0;
    for (std::int64_t at = list->body + 8; track.edits.size() < count && at < list->end;
         at += 2 * bytes + 4) {
      const double seconds = static_cast<double>(from_big_endian(read(at, bytes))) / movie_ticks;
      const std::uint64_t media = from_big_endian(read(at + bytes, bytes));
      const Edit edit{start, to_ticks(seconds, time_base),
                      bytes == 4 ? static_cast<std::int32_t>(media) : static_cast<std::int64_t>(media)};
      if (!is_sane(edit.duration) || !is_sane(edit.media_start)) break;
      // A pause at the start is only a delay.
      if (edit.media_start >= 0 || !track.edits.empty()) track.edits.push_back(edit);
      track.has_pause = track.has_pause || (edit.media_start < 0 && !track.edits.empty());
      start += edit.duration;
    }
    if (track.edits.size() > 1) tracks_.emplace(stream->index, std::move(track));
  }
}

/// The table as it is without edits, from a second reading of the header.
void EditLists::read_media_times(const AVFormatContext& container) {
  avio_seek(container.pb, 0, SEEK_SET);
  AvDictionary options;
  options.set("ignore_editlist", "1");
  AVFormatContext* opening = allocated(avformat_alloc_context());
  opening->pb = container.pb;
  opening->interrupt_callback = container.interrupt_callback;
  opening->max_streams = container.max_streams;
  if (avformat_open_input(&opening, "", container.iformat, options.address()) < 0) return;
  const AvPtr<AVFormatContext, avformat_close_input> plain(opening);
  for (AVStream* stream : std::span(plain->streams, plain->nb_streams)) {
    const auto track = tracks_.find(stream->index);
    if (track == tracks_.end() || !track->second.is_video) continue;
    for (int number = 0; number < avformat_index_get_entries_count(stream); ++number) {
      const AVIndexEntry& entry = *avformat_index_get_entry(stream, number);
      if (is_sane(entry.timestamp)) track->second.media_dts.emplace(entry.pos, entry.timestamp);
    }
  }
}

bool EditLists::place(AVPacket& packet) const {
  const auto found = tracks_.find(packet.stream_index);
  const bool is_hidden = (packet.flags & AV_PKT_FLAG_DISCARD) != 0;
  if (found == tracks_.end() || is_hidden || !is_sane(packet.pts) || !is_sane(packet.dts)) return true;
  const EditedTrack& track = found->second;
  if (track.is_video) place_picture(track, packet);
  const auto later = std::ranges::upper_bound(track.edits, packet.pts, {}, &Edit::start);
  return track.is_video || later == track.edits.begin() || std::prev(later)->media_start >= 0;
}

void EditLists::place_picture(const EditedTrack& track, AVPacket& packet) {
  const auto media_dts = track.media_dts.find(packet.pos);
  if (media_dts == track.media_dts.end()) return;
  const std::int64_t media_pts = media_dts->second + packet.pts - packet.dts;

  // Several edits may show one picture, and libavformat's time is nearest to the right one.
  std::int64_t error = track.reach;
  const auto end_of = [](const Edit& edit) { return edit.start + edit.duration; };
  for (auto edit = std::ranges::lower_bound(track.edits, packet.pts - track.reach, {}, end_of);
       edit != track.edits.end() && edit->start <= packet.pts + track.reach; ++edit) {
    const std::int64_t into = media_pts - edit->media_start;
    const bool shows_it = edit->media_start >= 0 && into >= 0 && into < edit->duration;
    if (shows_it && std::abs(packet.pts - edit->start - into) < std::abs(error))
      error = packet.pts - edit->start - into;
  }
  if (error != track.reach) {
    packet.pts -= error;
    packet.dts -= error;
  } else if (track.has_pause) {
    packet.flags |= AV_PKT_FLAG_DISCARD;
  }
}

}  // namespace cuvio::detail
