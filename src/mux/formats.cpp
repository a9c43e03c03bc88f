#include "mux/formats.hpp"

#include <string_view>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace cuvio::detail {
namespace {

struct CodecList {
  std::string_view formats;
  std::string_view codecs;
};

// For these, avformat_query_codec() has no answer, or says yes to codecs that the muxer then refuses or that
// only FFmpeg would read back.
constexpr CodecList codec_lists[] = {
    {"mp4",
     "h264 hevc vvc av1 vp9 mpeg4 mpeg2video mpeg1video mjpeg aac mp3 ac3 eac3 dts alac flac opus "
     "mov_text"},
    {"webm", "vp8 vp9 av1 vorbis opus webvtt"},
    {"mpegts",
     "h264 hevc vvc mpeg4 mpeg2video mpeg1video vc1 aac aac_latm mp2 mp3 ac3 eac3 dts truehd opus "
     "dvb_subtitle dvb_teletext"},
    {"mpeg vob", "mpeg1video mpeg2video h264 mp2 mp3 ac3"},
    {"flv", "h264 flv1 aac mp3"},
    {"ogg ogv", "theora vp8 vorbis opus flac speex"},
};

constexpr std::string_view refused_in_quicktime = "av1 vp8 vp9 flac opus truehd vorbis dvd_subtitle ttml";

bool is_default_codec(const AVOutputFormat& format, AVCodecID codec) {
  return codec == format.video_codec || codec == format.audio_codec || codec == format.subtitle_codec;
}

}  // namespace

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

bool listed(std::string_view word, std::string_view words) {
  return fmt::format(" {} ", words).find(fmt::format(" {} ", word)) != std::string::npos;
}

bool is_iso_media(const AVOutputFormat& format) {
  return listed(format.name, "mp4 mov ipod 3gp 3g2 f4v psp");
}

bool format_holds(const AVOutputFormat& format, TrackKind kind, const std::string& codec) {
  const std::string_view name = format.name;
  if (name == "null") return true;
  if (kind == TrackKind::attachment) return name == "matroska";
  if (kind == TrackKind::cover_art) return name == "mp4" && listed(codec, "mjpeg png bmp");
  const AVCodecDescriptor* const descriptor = avcodec_descriptor_get_by_name(codec.c_str());
  if (kind == TrackKind::data || descriptor == nullptr) return false;

  for (const CodecList& list : codec_lists) {
    if (listed(name, list.formats)) return listed(codec, list.codecs);
  }
  if (is_iso_media(format) && listed(codec, refused_in_quicktime)) return false;
  if (is_iso_media(format) && kind == TrackKind::subtitle) return codec == "mov_text";
  return is_default_codec(format, descriptor->id) ||
         avformat_query_codec(&format, descriptor->id, FF_COMPLIANCE_NORMAL) > 0;
}

}  // namespace cuvio::detail
