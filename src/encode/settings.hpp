#pragma once

#include <climits>
#include <optional>
#include <string>

#include "cuvio/encoder.hpp"

namespace cuvio::detail {

constexpr std::int64_t min_bits = 1000;     // x264 counts in thousands, and 0 turns its limits off.
constexpr std::int64_t max_bits = INT_MAX;  // libavcodec's buffer size is an int.

enum class RateMode { quality, qp, variable, constant, lossless };

/// In bits and bits per second; 0 means none.
struct Rates {
  std::int64_t average = 0;
  std::int64_t max = 0;
  std::int64_t buffer = 0;

  /// With another average, and the rest in proportion.
  Rates with_average(std::int64_t bits_per_second) const;
};

struct Preset {
  int level;  ///< 1 to 7, as NVENC counts.
  const char* x264_name;
};

/// The options of an encoder, checked and with their defaults filled in, as the back ends read them.
struct EncodeSettings {
  Context context;
  VideoDescription video;
  Rational time_base;
  Compression compression;
  bool repeat_headers;

  Preset preset;
  RateMode mode;
  double quality;
  Rates rates;
  int gop;
  std::stop_token stop = {};
  bool keep_alpha = false;

  /// Throws ErrorCode::cancelled once a stop has been requested.
  void throw_if_cancelled() const;

  bool low_latency() const noexcept { return compression.tuning != Tuning::quality; }
};

/// Throws ErrorCode::invalid_argument, naming the option, for what no encoder would take.
void validate(const EncoderOptions& options);
void validate_bitrate(const char* option, std::int64_t bits);

EncodeSettings settings_for(VideoDescription video, const EncoderOptions& options);

/// One frame at the nominal rate, in the time base; at least 1.
std::int64_t frame_ticks(const EncodeSettings& settings);

/// The settings' video once it is converted to `format`, with the colour tags that it then has.
VideoDescription converted_video(const EncodeSettings& settings, PixelFormat format);

/// RGB or grey, which become YUV only through a matrix and a range.
bool lacks_chroma_planes(PixelFormat format);

/// A quality or quantiser on H.264's scale, moved to AV1's and VP9's, which ends at 63.
int on_av1_scale(double quality);

/// NVENC's constant quality, whose scale is H.264's, stretched to 63 for AV1.
double nvenc_quality(double quality, bool av1);

/// NVENC's cap in constant quality: the user's, or one that only the hardest content meets. With none at all,
/// NVENC takes the limit of the lowest level that fits the pictures, which starves such content.
std::int64_t nvenc_quality_cap(const EncodeSettings& settings, Codec codec);

/// Whether that cap would raise HEVC's level in the Main tier, which fewer decoders take than the High tier.
bool nvenc_needs_high_tier(const EncodeSettings& settings);

/// The codec's name in prose: "H.264".
const char* display_name(Codec codec);

/// Nothing for a codec that the enumeration lacks.
std::optional<Codec> codec_named(const std::string& ffmpeg_name);

}  // namespace cuvio::detail
