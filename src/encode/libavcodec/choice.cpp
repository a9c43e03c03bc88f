#include "encode/libavcodec/choice.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "encode/compression_options.hpp"
#include "ffmpeg/compat.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

// In the order in which they are tried.
constexpr const char* software_names[] = {"libx264",   "libx264rgb", "libopenh264", "libx265",
                                          "libsvtav1", "libaom-av1", "libvpx-vp9"};

std::string usual_encoders() {
  std::string names;
  const auto add = [&](const char* name) {
    if (avcodec_find_encoder_by_name(name) != nullptr) names += fmt::format("{}, ", name);
  };
  std::for_each(std::begin(software_names), std::end(software_names), add);
  for (const char* name : {"h264_nvenc", "hevc_nvenc", "av1_nvenc"}) add(name);
  for (const std::string& name : encoder_names()) names += name + ", ";
  return names;
}

/// What to code. RGB and grey stay only where the user is after fidelity, since few players show them.
PixelFormat wanted_format(const AVCodec& codec, const EncodeSettings& settings) {
  const PixelFormat format = settings.video.format;
  const bool for_players = settings.mode != RateMode::lossless && codec_named(avcodec_get_name(codec.id));
  if (!for_players || !lacks_chroma_planes(format)) return format;
  return bit_depth(format.sample) > 8 && codec.id != AV_CODEC_ID_H264 ? formats::p010 : formats::nv12;
}

/// How far a format is from the wanted one. What would be lost weighs more than what would be wasted.
auto distance(PixelFormat format, PixelFormat wanted) {
  const LayoutTraits& offer = traits(format.layout);
  const LayoutTraits& want = traits(wanted.layout);
  const int more_bits = bit_depth(format.sample) - bit_depth(wanted.sample);
  const int more_chroma =
      want.chroma_shift_x + want.chroma_shift_y - offer.chroma_shift_x - offer.chroma_shift_y;
  const int more_components = offer.components - want.components;
  return std::tuple(offer.components == 1 && want.components > 1, offer.is_rgb != want.is_rgb,
                    std::max(0, -more_chroma), std::max(0, -more_bits), more_components < 0, more_chroma,
                    more_bits, more_components);
}

bool codes_alike(PixelFormat a, PixelFormat b) {
  const auto essence = [](PixelFormat format) {
    const LayoutTraits& layout = traits(format.layout);
    return std::tuple(layout.is_rgb, layout.components == 1, layout.chroma_shift_x, layout.chroma_shift_y,
                      bit_depth(format.sample));
  };
  return essence(a) == essence(b);
}

/// Whether it is a format with colours, such as GIF's eight bits a pixel, that only libswscale makes.
bool is_made_by_swscale(AVPixelFormat format) {
  return !from_av(format) && sws_isSupportedOutput(format) > 0 &&
         av_pix_fmt_desc_get(format)->nb_components >= 3;
}

/// One of the library's formats if there is one, as libswscale need not convert that. GIF's palette is none.
std::optional<AVPixelFormat> format_with_alpha(const AVCodec& codec, PixelFormat source) {
  std::vector<AVPixelFormat> offered = supported_pixel_formats(codec);
  std::erase_if(offered, [&](AVPixelFormat format) {
    // Newer versions list more formats for VP9, and refuse them as experimental.
    if (codec.id == AV_CODEC_ID_VP9) return format != AV_PIX_FMT_YUVA420P;
    return av_pix_fmt_desc_get(format)->nb_components != 4 ||
           !(from_av(format) || is_made_by_swscale(format));
  });
  const auto best = std::ranges::min_element(offered, {}, [&](AVPixelFormat format) {
    return from_av(format) ? std::pair(false, distance(*from_av(format), source))
                           : std::pair(true, distance(source, source));
  });
  return best == offered.end() ? std::nullopt : std::optional(*best);
}

}  // namespace

const AVCodec& find_encoder(const std::string& name) {
  const AVCodec* const codec = avcodec_find_encoder_by_name(lower_case(name).c_str());
  if (codec == nullptr || codec->type != AVMEDIA_TYPE_VIDEO) {
    fail(ErrorCode::unsupported, "FFmpeg has no video encoder '{}'; use {}or another from `ffmpeg -encoders`",
         name, usual_encoders());
  }
  return *codec;
}

std::vector<const AVCodec*> software_encoders(Codec codec) {
  std::vector<const AVCodec*> encoders;
  for (const char* name : software_names) {
    const AVCodec* const encoder = avcodec_find_encoder_by_name(name);
    if (encoder != nullptr && to_string(codec) == avcodec_get_name(encoder->id)) encoders.push_back(encoder);
  }
  return encoders;
}

bool takes_cuda_frames(const AVCodec& codec) {
  const std::vector<AVPixelFormat> offered = supported_pixel_formats(codec);
  return std::find(offered.begin(), offered.end(), AV_PIX_FMT_CUDA) != offered.end();
}

bool takes_alpha(const std::string& name) {
  const AVCodec* const codec = avcodec_find_encoder_by_name(lower_case(name).c_str());
  return codec != nullptr && !takes_cuda_frames(*codec) && format_with_alpha(*codec, formats::rgba);
}

AVPixelFormat choose_pixel_format(const AVCodec& codec, const EncodeSettings& settings, bool exact) {
  if (settings.keep_alpha && !exact && has_alpha(settings.video.format)) {
    if (const auto with_alpha = format_with_alpha(codec, settings.video.format)) return *with_alpha;
  }
  const PixelFormat wanted = wanted_format(codec, settings);
  std::vector<AVPixelFormat> offered = supported_pixel_formats(codec);
  if (offered.empty()) offered = {to_av(wanted), AV_PIX_FMT_YUV420P};
  // Motion JPEG lists limited-range formats too, and refuses them.
  const bool full_range_only = codec.id == AV_CODEC_ID_MJPEG;
  const auto colored = std::ranges::find_if(offered, is_made_by_swscale);
  const AVPixelFormat converted = colored == offered.end() ? AV_PIX_FMT_NONE : *colored;
  std::erase_if(offered, [&](AVPixelFormat format) {
    return !from_av(format) || implies_full_range(format) != full_range_only;
  });
  const auto best = std::min_element(offered.begin(), offered.end(), [&](AVPixelFormat a, AVPixelFormat b) {
    const auto rank = [&](PixelFormat format) {
      return std::pair(distance(format, wanted), format != wanted);
    };
    return rank(*from_av(a)) < rank(*from_av(b));
  });
  const bool loses_color = best == offered.end() || std::get<0>(distance(*from_av(*best), wanted));
  if (loses_color && !exact && converted != AV_PIX_FMT_NONE) return converted;
  if (best == offered.end() || (exact && !codes_alike(*from_av(*best), wanted))) {
    fail(ErrorCode::unsupported, "{} cannot code {} frames", codec.name, to_string(wanted));
  }
  return *best;
}

}  // namespace cuvio::detail
