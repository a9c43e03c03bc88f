#include "mux/metadata.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "base/text.hpp"
#include "demux/iso_boxes.hpp"
#include "mux/formats.hpp"
#include "mux/languages.hpp"
#include "mux/streams.hpp"

namespace cuvio::detail {
namespace {

// The tags that have a box of their own, which is where players look for them.
constexpr std::string_view boxed_in_mp4 =
    "title artist album_artist composer album date comment genre copyright grouping lyrics description "
    "synopsis show episode_id network keywords episode_sort season_number media_type hd_video "
    "gapless_playback compilation track disc tmpo location location-eng creation_time timecode encoder";
constexpr std::string_view boxed_in_quicktime =
    "title artist album date comment description genre copyright make model location location-eng keywords "
    "creation_time timecode encoder";
constexpr std::string_view boxed_in_tracks =
    "language title name handler_name creation_time timecode encoder filename mimetype";

/// "a, b, c"
std::string keys_outside(const AVDictionary* tags, std::string_view known) {
  std::string keys;
  for (const auto& [key, value] : tags_of(tags)) {
    if (!listed(lower_case(key), known)) keys += (keys.empty() ? "" : ", ") + key;
  }
  return keys;
}

bool is_cover(const AVStream* stream) { return (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0; }

void fit_track_tags(AVStream& stream) {
  const Tags tags = tags_of(stream.metadata);
  if (const auto language = tags.find("language"); language != tags.end()) {
    set_tags(stream.metadata, {{"language", three_letter_language(language->second)}});
  }
  // Some players show the one, and some the other.
  if (const auto title = tags.find("title"); title != tags.end()) {
    set_tags(stream.metadata, {{"handler_name", title->second}});
  }
}

}  // namespace

FileMetadata::FileMetadata(std::string name, std::vector<Chapter> chapters)
    : name_(std::move(name)), chapters_(std::move(chapters)) {
  constexpr double max_seconds = 1e9;
  std::erase_if(chapters_, [](const Chapter& chapter) { return !(chapter.start_seconds < max_seconds); });
  std::ranges::stable_sort(chapters_, {}, &Chapter::start_seconds);
  for (Chapter& chapter : chapters_) {
    chapter.start_seconds = std::max(chapter.start_seconds, 0.0);
    chapter.end_seconds = std::fmin(std::fmax(chapter.end_seconds, chapter.start_seconds), max_seconds);
  }
}

void FileMetadata::before_header(AVFormatContext& output, bool index_comes_last) {
  const AVOutputFormat& format = *output.oformat;
  const ContainerTraits& traits = container_traits(format.name);
  if (const std::string keys = traits.only_tags ? keys_outside(output.metadata, *traits.only_tags) : "";
      !keys.empty()) {
    log(LogLevel::notice, "{}: these tags are left out, as {} has no place for them: {}", name_, format.name,
        keys);
  }
  if (traits.is_iso_media) {
    fit_tags_to_iso_media(output);
    if (index_comes_last) return;
  } else if (!chapters_.empty() && !traits.holds_chapters) {
    log(LogLevel::warning, "{}: the chapters are left out: the {} container cannot hold them", name_,
        format.name);
    chapters_.clear();
  }
  add_chapters(output, INFINITY);
}

void FileMetadata::fit_tags_to_iso_media(AVFormatContext& output) {
  const std::string_view container = output.oformat->name;
  const std::span streams(output.streams, output.nb_streams);
  for (AVStream* stream : streams) {
    fit_track_tags(*stream);
    const std::string keys = is_cover(stream) ? "" : keys_outside(stream->metadata, boxed_in_tracks);
    if (keys.empty()) continue;
    log(LogLevel::notice, "{}: these tags of its track {} are left out, as {} has no place for them: {}",
        name_, stream->index, container, keys);
  }
  const std::string keys = keys_outside(
      output.metadata, container_traits(container).is_quicktime ? boxed_in_quicktime : boxed_in_mp4);
  if (keys.empty()) return;
  // The list with keys of any name takes the place of the one that holds the cover.
  if (std::ranges::any_of(streams, is_cover)) {
    log(LogLevel::warning, "{}: these tags are left out, as {} cannot hold them beside cover art: {}", name_,
        container, keys);
    return;
  }
  check_av(av_opt_set(output.priv_data, "movflags", "+use_metadata_tags", 0), "keep the tags");
  has_free_keys_ = true;
}

void FileMetadata::after_header(AVFormatContext& output) const {
  // The muxer has taken it for the file's header, and would write it a second time.
  if (has_free_keys_) av_dict_set(&output.metadata, "creation_time", nullptr, 0);
}

void FileMetadata::note(const Packet& packet) {
  if (packet.pts != no_timestamp) end_ = std::max(end_, end_of(packet));
}

void FileMetadata::before_trailer(AVFormatContext& output) { add_chapters(output, end_); }

void FileMetadata::add_chapters(AVFormatContext& output, double end) {
  for (Chapter& chapter : std::exchange(chapters_, {})) {
    if (chapter.start_seconds >= end) return;
    auto* const added = static_cast<AVChapter*>(allocated(av_mallocz(sizeof(AVChapter))));
    const int status = av_dynarray_add_nofree(static_cast<void*>(&output.chapters),
                                              reinterpret_cast<int*>(&output.nb_chapters), added);
    if (status < 0) av_free(added);
    check_av(status, "add a chapter");
    added->id = output.nb_chapters;
    added->time_base = {1, 1000};
    added->start = std::llround(chapter.start_seconds * 1000);
    added->end = std::llround(std::min(chapter.end_seconds, end) * 1000);
    // MP4 has a chapter only where it has a title.
    if (container_traits(output.oformat->name).is_iso_media) chapter.tags.emplace("title", "");
    set_tags(added->metadata, chapter.tags);
  }
}

void turn_off_unasked_subtitles(const AVFormatContext& output, Editable& file) {
  const auto is_asked_for = [](const AVStream* stream) {
    return stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE &&
           (stream->disposition & AV_DISPOSITION_DEFAULT) != 0;
  };
  if (std::ranges::any_of(std::span(output.streams, output.nb_streams), is_asked_for)) return;
  const ReadAt read = [&](std::int64_t offset, std::size_t count) { return file.read(offset, count); };
  const auto inside = [&](const std::optional<Box>& box, std::string_view type) {
    return box ? find_box(read, box->body, box->end, type) : std::nullopt;
  };
  const std::optional<Box> index = find_box(read, 0, file.size(), "moov");
  for (auto track = inside(index, "trak"); track; track = find_box(read, track->end, index->end, "trak")) {
    const std::optional<Box> header = inside(track, "tkhd");
    const std::optional<Box> handler = inside(inside(track, "mdia"), "hdlr");
    if (!header || !handler || !listed(read(handler->body + 8, 4), "sbtl text")) continue;
    constexpr std::uint64_t enabled = 1;
    file.write(header->body, to_big_endian(from_big_endian(read(header->body, 4)) & ~enabled, 4));
  }
}

}  // namespace cuvio::detail
