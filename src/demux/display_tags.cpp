#include "demux/display_tags.hpp"

#include <algorithm>
#include <span>

#include "demux/input_kind.hpp"
#include "ffmpeg/compat.hpp"
#include "frame/margins.hpp"

namespace cuvio::detail {

ReadAt reading_from(AVIOContext& io) {
  if (io.seekable == 0) {
    const std::string_view buffered(reinterpret_cast<const char*>(io.buffer), io.buf_end - io.buffer);
    return detail::reading_from(io.pos == std::ssize(buffered) ? buffered : "");
  }
  return [&io](std::int64_t offset, std::size_t count) {
    std::string bytes(avio_seek(&io, offset, SEEK_SET) < 0 ? 0 : count, '\0');
    auto* const buffer = reinterpret_cast<unsigned char*>(bytes.data());
    bytes.resize(std::max(0, avio_read(&io, buffer, static_cast<int>(bytes.size()))));
    return bytes;
  };
}

DisplayTags read_display_tags(const AVFormatContext& container) {
  const bool is_iso = kind_of(container) == InputKind::iso_media;
  const bool is_matroska = kind_of(container) == InputKind::matroska;
  if (container.pb == nullptr || !(is_iso || (is_matroska && !cropping_side_data()))) return {};
  const std::int64_t position = avio_tell(container.pb);
  const DisplayTags found = (is_iso ? iso_display_tags : matroska_display_tags)(reading_from(*container.pb));
  if (container.pb->seekable != 0) avio_seek(container.pb, position, SEEK_SET);

  DisplayTags tags;
  int place = 0;
  for (const AVStream* stream : std::span(container.streams, container.nb_streams)) {
    if (stream->codecpar->codec_type != AVMEDIA_TYPE_VIDEO) continue;
    const auto tag = found.find(is_iso ? stream->id : place++);
    if (tag != found.end()) tags.emplace(stream->index, tag->second);
  }
  return tags;
}

void apply(const DisplayTags& tags, std::vector<Track>& tracks) {
  for (const auto& [index, tag] : tags) {
    VideoDescription& video = tracks.at(index).video;
    if (tag.orientation) video.appearance.orientation = *tag.orientation;
    if (tag.stereo) video.appearance.stereo = tag.stereo;
    if (std::optional<Sphere>& sphere = video.appearance.sphere; sphere && tag.pose) {
      sphere->yaw = tag.pose->yaw;
      sphere->pitch = tag.pose->pitch;
      sphere->roll = tag.pose->roll;
    }
    // A bitstream with another size has been cropped in its own way.
    if (cropping_side_data() || tag.width != video.width || tag.height != video.height) continue;
    if (!leaves_a_picture(tag.margins, video.width, video.height)) continue;
    video.appearance.margins = tag.margins;
    if (tag.pixel_aspect) video.appearance.pixel_aspect = *tag.pixel_aspect;
  }
}

}  // namespace cuvio::detail
