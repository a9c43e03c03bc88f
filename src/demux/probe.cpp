#include "demux/probe.hpp"

#include <span>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "demux/h264_probe.hpp"

namespace cuvio::detail {
namespace {

/// For these libavformat can work out the timestamps that AVI and MPEG-PS leave out. For H.264 and HEVC
/// its guess is wrong.
bool has_simple_reordering(AVCodecID codec) {
  return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_MPEG4 ||
         codec == AV_CODEC_ID_VC1 || codec == AV_CODEC_ID_WMV3;
}

/// Probing decodes a picture to learn its format, for which its quality does not matter.
void set_decoder_options(const AVFormatContext& container, AVStream& stream, AvDictionary& options) {
  if (headers_suffice(container, stream)) {
    // With any format set it asks for no more. The demuxer finds the true one.
    stream.codecpar->format = AV_PIX_FMT_YUV420P;
    options.set("skip_frame", "all");
  }
  options.set("skip_loop_filter", "all");
  options.set("log_level_offset", std::to_string(quiet_log_offset));
  // Other decoders would not tell the size that they refuse, and libavcodec's own bound is not far above.
  const AVCodecParameters& stated = *stream.codecpar;
  if (stated.codec_id == AV_CODEC_ID_H264 || stated.codec_id == AV_CODEC_ID_HEVC ||
      !is_within_limits(stated.width, stated.height)) {
    options.set("max_pixels", std::to_string(max_padded_pixels));
  }
}

bool has_flv_header_with_streams(const AVFormatContext& container) {
  if (container.pb == nullptr) return false;
  const std::string_view start(reinterpret_cast<const char*>(container.pb->buffer),
                               container.pb->buf_end - container.pb->buffer);
  constexpr int audio_or_video = 5;
  return start.size() > 4 && start.starts_with("FLV") && (start[4] & audio_or_video) != 0;
}

}  // namespace

void shorten_probing(AVFormatContext& container, bool low_latency) {
  constexpr int frames_for_the_rate = 10;
  container.fps_probe_size = low_latency ? 0 : frames_for_the_rate;
  if (low_latency) container.max_ts_probe = 0;
  // These bound the wait for a key frame, and for a track that is listed and not sent.
  container.probesize = limits::max_probe_bytes;
  container.max_analyze_duration = 5 * std::int64_t{AV_TIME_BASE};
  // libavformat waits for the streams that FLV announces in any case, and would then wait for more.
  if (has_flv_header_with_streams(container)) container.ctx_flags &= ~AVFMTCTX_NOHEADER;
}

void probe(AVFormatContext& container) {
  std::vector<AvDictionary> owners(container.nb_streams);
  std::vector<std::pair<int, int>> stated_sizes;
  for (AVStream* stream : std::span(container.streams, container.nb_streams)) {
    set_decoder_options(container, *stream, owners[stream->index]);
    stated_sizes.emplace_back(stream->codecpar->width, stream->codecpar->height);
  }
  std::vector<AVDictionary*> options(owners.size());
  for (std::size_t index = 0; index < owners.size(); ++index) options[index] = owners[index].get();
  const int status = avformat_find_stream_info(&container, options.empty() ? nullptr : options.data());
  for (std::size_t index = 0; index < owners.size(); ++index) {
    *owners[index].address() = options[index];
    // A decoder forgets a size that it refuses.
    AVCodecParameters& found = *container.streams[index]->codecpar;
    const auto [width, height] = stated_sizes[index];
    if (found.width == 0 && !is_within_limits(width, height)) {
      found.width = width;
      found.height = height;
    }
  }
  if (status == AVERROR(ENOMEM)) throw_av_error(status, "probe it");

  const int video = av_find_best_stream(&container, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (video >= 0 && has_simple_reordering(container.streams[video]->codecpar->codec_id)) {
    container.flags |= AVFMT_FLAG_GENPTS;
  }
}

}  // namespace cuvio::detail
