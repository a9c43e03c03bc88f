#include "encode/cuda/configuration.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "encode/hdr_sei.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

void require_codable(const EncodeSettings& settings) {
  const VideoDescription& video = settings.video;
  const auto decline = [](const std::string& reason) {
    fail(ErrorCode::unsupported, "the CUDA encoder {}", reason);
  };
  if (!lacks_chroma_planes(video.format) && in_planes(video.format) != formats::yuv420p) {
    decline(fmt::format("codes 8-bit 4:2:0 only, and the video is {}", to_string(video.format)));
  }
  if (video.appearance.field_order != FieldOrder::progressive)
    decline("does not code interlaced video; deinterlace it");
  if (settings.mode == RateMode::lossless) decline("is not lossless");
  if (!settings.compression.libavcodec_options.empty()) decline("takes no options for libavcodec");
  const auto [shorter, longer] = std::minmax(video.width, video.height);
  if (shorter < h264::smallest_side || shorter > h264::largest_short_side || longer > h264::largest_side) {
    decline(fmt::format("codes from {0}x{0} to {1}x{2} or {2}x{1}, and the video is {3}x{4}",
                        h264::smallest_side, h264::largest_side, h264::largest_short_side, video.width,
                        video.height));
  }
  if (video.width % 2 != 0 || video.height % 2 != 0)
    decline(fmt::format("needs even sides, and the video is {}x{}", video.width, video.height));
}

}  // namespace

h264::Rates cuda_rates(const Rates& rates) {
  return {static_cast<double>(rates.average), static_cast<double>(rates.max),
          static_cast<double>(rates.buffer)};
}

h264::Configuration configure_cuda(const EncodeSettings& settings) {
  require_codable(settings);
  const VideoDescription video = converted_video(settings, formats::nv12);
  const Compression& compression = settings.compression;
  h264::Parameters parameters = h264::preset_parameters(settings.preset.level);
  if (settings.low_latency()) parameters = h264::for_low_latency(parameters);
  parameters.b_frames =
      std::min(compression.b_frames.value_or(parameters.b_frames), std::max(0, settings.gop - 2));
  parameters.lookahead = compression.lookahead.value_or(parameters.lookahead);
  if (!compression.adaptive_quantization.value_or(true)) parameters.texture_strength = 0;
  return {.video = video,
          .parameters = parameters,
          .gop = settings.gop,
          .scene_cuts = compression.scene_cuts,
          .low_latency = settings.low_latency(),
          .qp = compression.qp,
          .quality = settings.quality,
          .rates = cuda_rates(settings.rates),
          .constant_rate = settings.mode == RateMode::constant,
          .repeat_headers = settings.repeat_headers,
          .key_frame_messages = hdr_sei_messages(video.appearance.hdr),
          .stop = settings.stop};
}

}  // namespace cuvio::detail
