#include "encode/settings.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "context/context_state.hpp"
#include "cuvio/transform.hpp"
#include "encode/back_ends.hpp"
#include "encode/compression_options.hpp"
#include "ffmpeg/av.hpp"
#include "frame/frame_buffer.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio {
namespace detail {
namespace {

constexpr double default_quality = 23;
constexpr int default_gop = 250;
constexpr Rational default_frame_rate{25, 1};

struct CodecNames {
  Codec codec;
  const char* ffmpeg_name;
  const char* display_name;
};

constexpr CodecNames codec_names[] = {{Codec::h264, "h264", "H.264"},
                                      {Codec::hevc, "hevc", "HEVC"},
                                      {Codec::av1, "av1", "AV1"},
                                      {Codec::vp9, "vp9", "VP9"}};

const CodecNames& names_of(Codec codec) {
  for (const CodecNames& names : codec_names) {
    if (names.codec == codec) return names;
  }
  fail(ErrorCode::invalid_argument, "there is no codec number {}", static_cast<int>(codec));
}

// "pN" stands for the first line of level N.
constexpr Preset presets[] = {{1, "superfast"}, {1, "ultrafast"}, {2, "veryfast"}, {3, "fast"},
                              {3, "faster"},    {4, "medium"},    {5, "slow"},     {6, "slower"},
                              {7, "veryslow"},  {7, "placebo"}};

Preset parse_preset(const std::string& name) {
  const std::string wanted = name.empty() ? "p4" : lower_case(name);
  for (const Preset& preset : presets) {
    if (wanted == preset.x264_name || wanted == fmt::format("p{}", preset.level)) return preset;
  }
  fail(ErrorCode::invalid_argument,
       "there is no preset '{}'; use p1 (fastest) to p7 (best), or ultrafast, superfast, veryfast, faster, "
       "fast, medium, slow, slower or veryslow",
       name);
}

template <class Number>
void require_within(std::string_view option, Number value, std::int64_t least, std::int64_t most) {
  if (!(value >= static_cast<Number>(least) && value <= static_cast<Number>(most))) {
    fail(ErrorCode::invalid_argument, "{} cannot be {}: it must be from {} to {}", option, value, least,
         most);
  }
}

void require_in_range(const CompressionOption& option, const Compression& compression) {
  const auto check = [&]<class Value>(Value Compression::*field) {
    const Value& value = compression.*field;
    if constexpr (std::is_same_v<Value, std::int64_t>) {
      if (value != 0) require_within(option.name, value, option.least, option.most);
    } else if constexpr (std::is_same_v<Value, std::optional<int>> ||
                         std::is_same_v<Value, std::optional<double>>) {
      if (value) require_within(option.name, *value, option.least, option.most);
    }
  };
  std::visit(check, option.field);
}

void require(bool condition, const char* message) {
  if (!condition) throw Error(ErrorCode::invalid_argument, message);
}

void validate_rate_control(const Compression& compression) {
  const bool has_bitrate = compression.bitrate != 0;
  const bool has_cap = compression.max_bitrate != 0;
  const int targets =
      compression.quality.has_value() + compression.qp.has_value() + has_bitrate + compression.lossless;
  require(targets <= 1, "set only one of quality, qp, bitrate and lossless; max_bitrate caps a quality");
  require(has_bitrate || !compression.constant_bitrate, "a constant bitrate needs a bitrate");
  require(!has_cap || !(compression.qp || compression.lossless || compression.constant_bitrate),
          "max_bitrate goes with a quality or a variable bitrate only");
  require(!has_cap || compression.max_bitrate >= compression.bitrate, "max_bitrate is less than bitrate");
  require(compression.buffer_bits == 0 || has_bitrate || has_cap,
          "a buffer size needs a bitrate or max_bitrate");
}

RateMode mode_of(const Compression& compression) {
  if (compression.lossless) return RateMode::lossless;
  if (compression.qp) return RateMode::qp;
  if (compression.bitrate == 0) return RateMode::quality;
  return compression.constant_bitrate ? RateMode::constant : RateMode::variable;
}

Rates rates_of(const Compression& compression, Rational frame_rate) {
  Rates rates{compression.bitrate, compression.max_bitrate, compression.buffer_bits};
  if (compression.constant_bitrate) rates.max = rates.average;
  // Left without a cap, x264 has none and NVENC picks its own.
  if (rates.max == 0) rates.max = std::min(2 * rates.average, max_bits);
  if (rates.buffer == 0) {
    const double seconds = compression.tuning == Tuning::quality ? 2 : 1 / frame_rate.value();
    const auto bits = static_cast<std::int64_t>(std::ceil(static_cast<double>(rates.max) * seconds));
    rates.buffer = bits == 0 ? 0 : std::clamp(bits, min_bits, max_bits);
  }
  return rates;
}

}  // namespace

Rates Rates::with_average(std::int64_t bits_per_second) const {
  const auto scaled = [&](std::int64_t bits) {
    return bits == 0 ? 0 : std::clamp(bits * bits_per_second / average, min_bits, max_bits);
  };
  return {bits_per_second, scaled(max), scaled(buffer)};
}

void validate_bitrate(const char* option, std::int64_t bits) {
  require_within(option, bits, min_bits, max_bits);
}

void validate(const EncoderOptions& options) {
  const Compression& compression = options.compression;
  parse_preset(compression.preset);
  for (const CompressionOption& option : compression_options()) require_in_range(option, compression);
  validate_rate_control(compression);
  require(compression.tuning == Tuning::quality ||
              (compression.b_frames.value_or(0) == 0 && compression.lookahead.value_or(0) == 0),
          "low latency rules out B-frames and lookahead");
  require(compression.parallel_gops.value_or(1) == 1 ||
              (compression.tuning == Tuning::quality && !compression.constant_bitrate),
          "parallel GOPs rule out low latency and a constant bitrate");
  require(compression.libavcodec_options.empty() || names_libavcodec_encoder(options.encoder) ||
              backend_asked_for(options) != Backend::hardware,
          "options for libavcodec need one of its encoders; for NVENC, name h264_nvenc or hevc_nvenc");
}

EncodeSettings settings_for(VideoDescription video, const EncoderOptions& options) {
  validate(options);
  validate(FrameShape{video.format, video.width, video.height});
  if (!video.frame_rate.known()) video.frame_rate = default_frame_rate;
  if (!video.appearance.pixel_aspect.known()) video.appearance.pixel_aspect = {1, 1};
  const Compression& compression = options.compression;
  return {.context = resolve(options.context, backend_asked_for(options)),
          .video = video,
          .time_base = options.time_base.known() ? options.time_base : video.frame_rate.inverse(),
          .compression = compression,
          .repeat_headers = options.repeat_headers,
          .preset = parse_preset(compression.preset),
          .mode = mode_of(compression),
          .quality = compression.quality.value_or(default_quality),
          .rates = rates_of(compression, video.frame_rate),
          .gop = compression.gop.value_or(default_gop),
          .stop = options.stop,
          .keep_alpha = options.keep_alpha};
}

void EncodeSettings::throw_if_cancelled() const {
  if (stop.stop_requested()) fail(ErrorCode::cancelled, "encoding was stopped");
}

std::int64_t frame_ticks(const EncodeSettings& settings) {
  return std::max<std::int64_t>(1, rescale(1, settings.video.frame_rate.inverse(), settings.time_base));
}

bool lacks_chroma_planes(PixelFormat format) {
  return traits(format.layout).is_rgb || format.layout == Layout::gray;
}

VideoDescription converted_video(const EncodeSettings& settings, PixelFormat format) {
  VideoDescription video = settings.video;
  video.format = format;
  Color& color = video.appearance.color;
  if (lacks_chroma_planes(format) || lacks_chroma_planes(settings.video.format)) {
    if (format.layout != settings.video.format.layout) {
      color = {.primaries = color.primaries, .transfer = color.transfer};
    }
    color = guess_color({format, video.width, video.height, video.appearance});
  }
  return video;
}

int on_av1_scale(double quality) {
  // Between 18 and 30 this matches the SSIM of x264; beyond, it runs on to the ends of both scales.
  const auto between = [&](double from, double to, double low, double high) {
    return static_cast<int>(std::lround(std::lerp(low, high, (quality - from) / (to - from))));
  };
  if (quality < 18) return between(0, 18, 0, 21);
  return quality < 30 ? between(18, 30, 21, 49) : between(30, 51, 49, 63);
}

double nvenc_quality(double quality, bool av1) { return av1 ? std::round(quality * 63 / 51) : quality; }

std::int64_t nvenc_quality_cap(const EncodeSettings& settings, Codec codec) {
  if (settings.rates.max != 0) return settings.rates.max;
  const VideoDescription& video = settings.video;
  const double bits_per_pixel = 0.6 * std::exp2(std::max(0.0, default_quality - settings.quality) / 6);
  const double bits = bits_per_pixel * video.width * video.height * video.frame_rate.value();
  // The most that every card's highest level takes.
  return std::llround(std::clamp(bits, 10e6, codec == Codec::av1 ? 160e6 : 240e6));
}

bool nvenc_needs_high_tier(const EncodeSettings& settings) {
  constexpr std::int64_t main_tier_of_level_4 = 12'000'000;
  return settings.mode == RateMode::quality && settings.rates.max == 0 &&
         nvenc_quality_cap(settings, Codec::hevc) > main_tier_of_level_4;
}

const char* display_name(Codec codec) { return names_of(codec).display_name; }

std::optional<Codec> codec_named(const std::string& ffmpeg_name) {
  for (const CodecNames& names : codec_names) {
    if (ffmpeg_name == names.ffmpeg_name) return names.codec;
  }
  return std::nullopt;
}

}  // namespace detail

std::string to_string(Codec codec) { return detail::names_of(codec).ffmpeg_name; }

Codec parse_codec(const std::string& name) {
  std::string word = detail::lower_case(name);
  std::erase_if(word, [](char letter) { return letter == '.' || letter == '-'; });
  if (word == "avc" || word == "avc1" || word == "x264" || word == "264") return Codec::h264;
  if (word == "h265" || word == "hvc1" || word == "x265" || word == "265") return Codec::hevc;
  if (const std::optional<Codec> codec = detail::codec_named(word)) return *codec;
  detail::fail(ErrorCode::invalid_argument, "there is no codec '{}'; use h264, hevc, av1 or vp9", name);
}

}  // namespace cuvio
