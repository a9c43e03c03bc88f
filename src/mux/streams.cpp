#include "mux/streams.hpp"

#include <algorithm>
#include <cstddef>

#include "base/fail.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/compat.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"
#include "mux/formats.hpp"

namespace cuvio::detail {
namespace {

/// Moves the muxer's chatter to FFmpeg's debug level. Unlike a codec context it has no field for the
/// offset, so one that only demuxers read stands in.
void quieten(AVFormatContext& output) {
  static const AVClass quiet_class = [] {
    AVClass copy = *avformat_get_class();
    copy.log_level_offset_offset = offsetof(AVFormatContext, format_probesize);
    return copy;
  }();
  output.format_probesize = AV_LOG_VERBOSE - AV_LOG_FATAL;
  output.av_class = &quiet_class;
}

void describe_video(AVStream& stream, const VideoDescription& video, const AVOutputFormat& format) {
  describe(stream, video.appearance);
  if (!video.frame_rate.known()) return;
  stream.avg_frame_rate = to_av(video.frame_rate);
  if (container_traits(format.name).counts_frames) stream.time_base = to_av(video.frame_rate.inverse());
}

/// 0 leaves it to the muxer.
std::uint32_t codec_tag_for(const AVCodecParameters& parameters, const AVOutputFormat& format) {
  const bool is_iso_media = container_traits(format.name).is_iso_media;
  switch (parameters.codec_id) {
    case AV_CODEC_ID_HEVC:  // Apple's players take it only as hvc1.
      return is_iso_media ? MKTAG('h', 'v', 'c', '1') : 0;
    case AV_CODEC_ID_RAWVIDEO:
      if (!is_iso_media) return parameters.codec_tag;
      if (av_pix_fmt_count_planes(static_cast<AVPixelFormat>(parameters.format)) == 1) return 0;
      fail(ErrorCode::unsupported, "QuickTime holds no raw video in planes; use nut, avi or mkv");
    case AV_CODEC_ID_HAP:
    case AV_CODEC_ID_PRORES:
    case AV_CODEC_ID_UTVIDEO:
      return parameters.codec_tag;  // It tells a decoder the pixel format.
    default:
      return 0;
  }
}

}  // namespace

void set_tags(AVDictionary*& dictionary, const Tags& tags) {
  for (const auto& [key, value] : tags) {
    check_av(av_dict_set(&dictionary, key.c_str(), value.c_str(), 0), "set a tag");
  }
}

void free_output(AVFormatContext** output) { avformat_free_context(*output); }

AvOutput make_av_output(const AVOutputFormat& format, const Tags& tags) {
  AVFormatContext* allocation = nullptr;
  check_av(avformat_alloc_output_context2(&allocation, &format, nullptr, nullptr), "start the container");
  AvOutput output(allocation);
  quieten(*output);
  output->strict_std_compliance = FF_COMPLIANCE_EXPERIMENTAL;  // FLAC in MP4, before FFmpeg 6.
  set_tags(output->metadata, tags);
  return output;
}

OutputStream::OutputStream(AVFormatContext& output, const Track& track)
    : has_short_times_(container_traits(output.oformat->name).is_iso_media &&
                       (track.kind == TrackKind::video || track.kind == TrackKind::audio)),
      least_step_((output.oformat->flags & AVFMT_TS_NONSTRICT) != 0 ? 0 : 1) {
  const AvCodecParameters parameters = parameters_of(track);
  stream_ = allocated(avformat_new_stream(&output, nullptr));
  check_av(avcodec_parameters_copy(stream_->codecpar, parameters.get()), "copy codec parameters");
  stream_->codecpar->codec_tag = codec_tag_for(*parameters, *output.oformat);
  stream_->disposition = track.disposition;
  if (track.time_base.known()) stream_->time_base = to_av(track.time_base);
  set_tags(stream_->metadata, track.tags);
  if (track.kind == TrackKind::video) describe_video(*stream_, track.video, *output.oformat);
  if (!matroska_delays_opus_itself && parameters->codec_id == AV_CODEC_ID_OPUS &&
      container_traits(output.oformat->name).stores_opus_late) {
    opus_delay_ = parameters->initial_padding;
  }
}

AvPacket OutputStream::place(const Packet& packet) {
  AvPacket placed = PacketPayload::to_av(packet);
  placed->stream_index = stream_->index;
  placed->time_base = stream_->time_base;
  av_packet_rescale_ts(placed.get(), to_av(packet.time_base), placed->time_base);
  if (placed->dts == no_timestamp) placed->dts = placed->pts;
  if (opus_delay_ > 0 && placed->pts != no_timestamp) {
    placed->pts += av_rescale_q(opus_delay_, {1, 48000}, placed->time_base);
    placed->dts = placed->pts;
  }
  if (placed->dts == no_timestamp) placed->dts = last_dts_ == no_timestamp ? 0 : last_dts_ + last_duration_;
  if (last_dts_ != no_timestamp) placed->dts = std::max(placed->dts, last_dts_ + least_step_);
  placed->pts = std::max(placed->pts, placed->dts);
  if (has_short_times_) require_room_for_gap(*placed);
  last_dts_ = placed->dts;
  last_duration_ = placed->duration;
  return placed;
}

/// libavformat would refuse such a gap with no reason given, or close it in this track alone.
void OutputStream::require_room_for_gap(const AVPacket& packet) const {
  const auto ticks = [](std::int64_t time) { return static_cast<double>(time); };
  const double step = last_dts_ == no_timestamp ? 0 : ticks(packet.dts) - ticks(last_dts_);
  const double gap = std::max(step, ticks(packet.pts) - ticks(packet.dts));
  if (gap < INT32_MAX) return;
  fail(ErrorCode::unsupported,
       "the times have a gap of {:.0f} s, which is longer than MP4 and MOV can hold; write Matroska instead",
       gap * time_base().value());
}

}  // namespace cuvio::detail
