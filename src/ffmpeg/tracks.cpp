#include "ffmpeg/tracks.hpp"

#include <algorithm>
#include <span>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/pixel_formats.hpp"

namespace cuvio::detail {
namespace {

TrackKind kind_of(AVMediaType type) {
  switch (type) {
    case AVMEDIA_TYPE_VIDEO:
      return TrackKind::video;
    case AVMEDIA_TYPE_AUDIO:
      return TrackKind::audio;
    case AVMEDIA_TYPE_SUBTITLE:
      return TrackKind::subtitle;
    case AVMEDIA_TYPE_ATTACHMENT:
      return TrackKind::attachment;
    default:
      return TrackKind::data;
  }
}

AvCodecParameters copy_of(const AVCodecParameters* parameters) {
  AvCodecParameters copy(allocated(avcodec_parameters_alloc()));
  if (parameters != nullptr)
    check_av(avcodec_parameters_copy(copy.get(), parameters), "copy codec parameters");
  return copy;
}

void set_extradata(AVCodecParameters& parameters, const std::vector<std::uint8_t>& bytes) {
  av_freep(static_cast<void*>(&parameters.extradata));
  parameters.extradata_size = 0;
  if (bytes.empty()) return;
  parameters.extradata =
      static_cast<std::uint8_t*>(allocated(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE)));
  parameters.extradata_size = static_cast<int>(bytes.size());
  std::copy(bytes.begin(), bytes.end(), parameters.extradata);
}

}  // namespace

Track track_of(const AVCodecParameters& parameters, Rational time_base) {
  Track track;
  track.kind = kind_of(parameters.codec_type);
  track.codec = avcodec_get_name(parameters.codec_id);
  track.time_base = time_base;
  track.extradata.assign(parameters.extradata, parameters.extradata + parameters.extradata_size);
  track.parameters = copy_of(&parameters);
  if (track.kind == TrackKind::video) {
    track.video.width = parameters.width;
    track.video.height = parameters.height;
    track.video.format = decoded_format(static_cast<AVPixelFormat>(parameters.format));
    track.video.appearance = appearance_of(parameters);
  }
  return track;
}

Track track_of(AVFormatContext& container, AVStream& stream) {
  Track track = track_of(*stream.codecpar, from_av(stream.time_base));
  track.index = stream.index;
  track.tags = tags_of(stream.metadata);
  track.disposition = stream.disposition;
  const auto seconds = [&](std::int64_t ticks) {
    return static_cast<double>(ticks) * track.time_base.value();
  };
  if (stream.start_time != AV_NOPTS_VALUE) track.start_seconds = seconds(stream.start_time);
  if (stream.duration > 0) track.duration_seconds = seconds(stream.duration);
  if (stream.nb_frames > 0) track.frame_count = stream.nb_frames;
  if (track.kind == TrackKind::video) {
    track.video.frame_rate = from_av(av_guess_frame_rate(&container, &stream, nullptr));
    track.video.appearance = appearance_of(stream);
    if ((stream.disposition & AV_DISPOSITION_ATTACHED_PIC) != 0) {
      track.kind = TrackKind::cover_art;
      track.extradata.assign(stream.attached_pic.data, stream.attached_pic.data + stream.attached_pic.size);
    }
  }
  return track;
}

std::vector<Chapter> chapters_of(const AVFormatContext& container) {
  std::vector<Chapter> chapters;
  chapters.reserve(container.nb_chapters);
  for (const AVChapter* chapter : std::span(container.chapters, container.nb_chapters)) {
    const double tick = from_av(chapter->time_base).value();
    chapters.push_back({static_cast<double>(chapter->start) * tick,
                        static_cast<double>(std::max(chapter->start, chapter->end)) * tick,
                        tags_of(chapter->metadata)});
  }
  return chapters;
}

bool in_other_programs(const AVFormatContext& container, int track, int other) {
  bool has_track = false;
  bool has_other = false;
  for (const AVProgram* program : std::span(container.programs, container.nb_programs)) {
    const std::span streams(program->stream_index, program->nb_stream_indexes);
    const auto has = [&](unsigned index) { return std::ranges::find(streams, index) != streams.end(); };
    if (has(track) && has(other)) return false;
    has_track = has_track || has(track);
    has_other = has_other || has(other);
  }
  return has_track && has_other;
}

AVCodecID codec_id_of(const Track& track) {
  if (track.parameters && track.codec == avcodec_get_name(track.parameters->codec_id)) {
    return track.parameters->codec_id;
  }
  const AVCodecDescriptor* const descriptor = avcodec_descriptor_get_by_name(track.codec.c_str());
  if (descriptor == nullptr) fail(ErrorCode::unsupported, "FFmpeg knows no codec named '{}'", track.codec);
  return descriptor->id;
}

AvCodecParameters parameters_of(const Track& track) {
  AvCodecParameters parameters = copy_of(track.parameters.get());
  parameters->codec_id = codec_id_of(track);
  if (!track.parameters) parameters->codec_type = avcodec_get_type(parameters->codec_id);
  set_extradata(*parameters, track.extradata);
  if (parameters->codec_type == AVMEDIA_TYPE_VIDEO) {
    parameters->width = track.video.width;
    parameters->height = track.video.height;
    if (!track.parameters && track.video.width > 0) parameters->format = to_av(track.video.format);
    describe(*parameters, track.video.appearance);
  }
  return parameters;
}

bool has_alpha_beside_packets(const Track& track) {
  return (track.codec == "vp8" || track.codec == "vp9") &&
         std::ranges::any_of(track.tags, [](const auto& tag) {
           return lower_case(tag.first) == "alpha_mode" && tag.second == "1";
         });
}

}  // namespace cuvio::detail

namespace cuvio {
namespace {

const AVPixFmtDescriptor* stored_format_of(const Track& track) {
  const bool has_pictures = track.parameters && track.parameters->codec_type == AVMEDIA_TYPE_VIDEO;
  return has_pictures ? av_pix_fmt_desc_get(static_cast<AVPixelFormat>(track.parameters->format)) : nullptr;
}

}  // namespace

std::string Track::stored_pixel_format() const {
  const AVPixFmtDescriptor* const format = stored_format_of(*this);
  return format == nullptr ? "" : format->name;
}

bool Track::has_alpha() const {
  const AVPixFmtDescriptor* const format = stored_format_of(*this);
  constexpr int alpha_or_palette = AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_PAL;
  return detail::has_alpha_beside_packets(*this) ||
         (format != nullptr && (format->flags & alpha_or_palette) == AV_PIX_FMT_FLAG_ALPHA);
}

int Track::sample_rate() const noexcept { return parameters ? parameters->sample_rate : 0; }
int Track::channels() const noexcept { return parameters ? parameters->ch_layout.nb_channels : 0; }

}  // namespace cuvio
