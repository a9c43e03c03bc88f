#include "mux/formats.hpp"

#include <string_view>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace cuvio::detail {
namespace {

constexpr ContainerTraits containers[] = {
    {.names = "mp4",
     .codecs = "h264 hevc vvc av1 vp9 mpeg4 mpeg2video mpeg1video mjpeg aac mp3 ac3 eac3 dts alac flac opus "
               "mov_text",
     .cover_codecs = "mjpeg png bmp",
     .is_iso_media = true,
     .holds_chapters = true,
     .holds_edit_lists = true,
     .holds_orientation = true,
     .holds_sphere = true,
     .stereo = StereoSupport::halves_left_first,
     .prefers_aac = true},
    {.names = "mov",
     .is_iso_media = true,
     .is_quicktime = true,
     .holds_chapters = true,
     .holds_edit_lists = true,
     .holds_orientation = true},
    {.names = "ipod 3gp 3g2 f4v psp", .is_iso_media = true, .holds_chapters = true},
    {.names = "hls",
     .holds_sphere = true,
     .stereo = StereoSupport::halves_left_first,
     .needs_sound_from_start = true,
     .prefers_aac = true},
    {.names = "matroska",
     .holds_attachments = true,
     .holds_chapters = true,
     .holds_field_order = true,
     .holds_sphere = true,
     .stereo = StereoSupport::all,
     .holds_alpha_beside_packets = true,
     .stores_opus_late = true,
     .has_random_ids = true},
    {.names = "webm",
     .codecs = "vp8 vp9 av1 vorbis opus webvtt",
     .holds_chapters = true,
     .holds_field_order = true,
     .holds_sphere = true,
     .stereo = StereoSupport::halves,
     .holds_alpha_beside_packets = true,
     .stores_opus_late = true,
     .has_random_ids = true},
    {.names = "mpegts",
     .codecs = "h264 hevc vvc mpeg4 mpeg2video mpeg1video vc1 aac aac_latm mp2 mp3 ac3 eac3 dts truehd opus "
               "dvb_subtitle dvb_teletext",
     .only_tags = "title service_name service_provider"},
    {.names = "mpeg vob", .codecs = "mpeg1video mpeg2video h264 mp2 mp3 ac3", .only_tags = ""},
    {.names = "flv", .codecs = "h264 flv1 aac mp3", .starts_at_first_packet = true},
    {.names = "ogg ogv",
     .codecs = "theora vp8 vorbis opus flac speex",
     .holds_chapters = true,
     .has_random_ids = true},
    {.names = "asf", .holds_chapters = true},
    {.names = "nut", .holds_chapters = true, .starts_at_first_packet = true},
    {.names = "avi", .needs_sound_from_start = true, .counts_frames = true},
    {.names = "gif", .encoder = "gif", .only_tags = ""},
    {.names = "h264 hevc ivf obu", .only_tags = ""},
    {.names = "adts ac3 eac3", .holds_one_track = true, .only_tags = ""},
    {.names = "flac", .holds_one_track = true},
    {.names = "mp3", .codecs = "mp3", .holds_chapters = true, .holds_one_track = true},
    {.names = "opus", .codecs = "opus", .holds_chapters = true, .holds_one_track = true},
    {.names = "oga", .codecs = "vorbis opus flac speex", .holds_chapters = true},
    {.names = "wav", .codecs = "pcm_u8 pcm_s16le pcm_s24le pcm_s32le pcm_f32le", .holds_one_track = true},
    {.names = "null", .holds_anything = true, .holds_chapters = true},
};

constexpr std::string_view refused_in_quicktime = "av1 vp8 vp9 flac opus truehd vorbis dvd_subtitle ttml";

bool is_default_codec(const AVOutputFormat& format, AVCodecID codec) {
  return codec == format.video_codec || codec == format.audio_codec || codec == format.subtitle_codec;
}

StereoSupport support_for(const StereoViews& views) {
  if (views.packing > StereoPacking::top_bottom) return StereoSupport::all;
  return views.right_first ? StereoSupport::halves : StereoSupport::halves_left_first;
}

}  // namespace

const ContainerTraits& container_traits(std::string_view name) {
  static constexpr ContainerTraits plain;
  for (const ContainerTraits& traits : containers) {
    if (listed(name, traits.names)) return traits;
  }
  return plain;
}

Track with_held_marks(Track track, std::string_view container, const std::string& output) {
  const ContainerTraits& traits = container_traits(container);
  const auto leave_out = [&](auto& mark, const char* kind) {
    log(LogLevel::warning, "{}: the mark of {} video is left out: the {} container cannot hold it", output,
        kind, container);
    mark.reset();
  };
  Appearance& look = track.video.appearance;
  if (look.sphere && !traits.holds_sphere) leave_out(look.sphere, "360-degree");
  if (look.stereo && traits.stereo < support_for(*look.stereo)) leave_out(look.stereo, "stereoscopic");
  return track;
}

const AVOutputFormat& output_format(const std::string& name) {
  // To FFmpeg, m4v is a raw MPEG-4 stream or an iPod's MP4; to everyone else it is MP4.
  const std::string wanted = lower_case(name) == "m4v" ? "mp4" : lower_case(name);
  const AVOutputFormat* format = av_guess_format(wanted.c_str(), nullptr, nullptr);
  if (format == nullptr) format = av_guess_format(nullptr, ("video." + wanted).c_str(), nullptr);
  // Formats that open files of their own, such as image sequences, would escape the temporary name.
  if (format == nullptr || ((format->flags & AVFMT_NOFILE) != 0 && wanted != "null")) {
    fail(ErrorCode::invalid_argument,
         "{}; use mp4, mov, mkv, webm, ts, m3u8, h264, hevc, ivf, obu or another of `ffmpeg -muxers`",
         name.empty() ? "the name has no extension that tells the container"
                      : fmt::format("cannot write a container of the kind '{}'", name));
  }
  return *format;
}

bool means_audio_file(const std::string& name) {
  return listed(lower_case(name), "m4a m4b mka aif aiff aac adts ac3 eac3 flac mp3 oga opus wav wma");
}

bool listed(std::string_view word, std::string_view words) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

bool format_holds(const AVOutputFormat& format, TrackKind kind, const std::string& codec) {
  const ContainerTraits& traits = container_traits(format.name);
  if (traits.holds_anything) return true;
  if (kind == TrackKind::attachment) return traits.holds_attachments;
  if (kind == TrackKind::cover_art) return !codec.empty() && listed(codec, traits.cover_codecs);
  const AVCodecDescriptor* const descriptor = avcodec_descriptor_get_by_name(codec.c_str());
  if (kind == TrackKind::data || descriptor == nullptr) return false;

  if (!traits.codecs.empty()) return listed(codec, traits.codecs);
  if (traits.is_iso_media && listed(codec, refused_in_quicktime)) return false;
  if (traits.is_iso_media && kind == TrackKind::subtitle) return codec == "mov_text";
  return is_default_codec(format, descriptor->id) ||
         avformat_query_codec(&format, descriptor->id, FF_COMPLIANCE_NORMAL) > 0;
}

}  // namespace cuvio::detail
