#include "encode/compression_options.hpp"

#include <algorithm>
#include <climits>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "encode/settings.hpp"

namespace cuvio {
namespace {

using detail::max_bits;
using detail::min_bits;

constexpr CompressionOption table[] = {
    {"preset", "--preset", "P", &Compression::preset,
     "From p1, the fastest, to p7, the best, or one of x264's names; by default p4"},
    {"tuning", "--tune", "T", &Compression::tuning,
     "quality; or low_latency or ultra_low_latency, which hold no frame back"},
    {"quality", "--quality", "N", &Compression::quality, "A constant quality, by default 23; lower is better",
     1, 51},
    {"qp", "--qp", "N", &Compression::qp, "A constant quantiser, in place of a quality", 0, 51},
    {"bitrate", "--bitrate", "RATE", &Compression::bitrate,
     "The average in bits per second, in place of a quality", min_bits, max_bits},
    {"lossless", "--lossless", "", &Compression::lossless, "Keep every sample of the coded format exactly"},
    {"constant_bitrate", "--cbr", "", &Compression::constant_bitrate,
     "Hold the bitrate throughout, not on average"},
    {"max_bitrate", "--max-bitrate", "RATE", &Compression::max_bitrate,
     "A cap on a quality or on a variable bitrate, in bits per second", min_bits, max_bits},
    {"buffer_bits", "--buffer-size", "BITS", &Compression::buffer_bits,
     "The buffer over which the rate is held, in bits", min_bits, max_bits},
    {"gop", "--gop", "N", &Compression::gop, "The most frames from one key frame to the next; by default 250",
     1, INT_MAX},
    {"scene_cuts", "--scene-cuts", "on|off", &Compression::scene_cuts,
     "Whether a change of scene gets a key frame, as it does by default"},
    {"b_frames", "--b-frames", "N", &Compression::b_frames, "The most B-frames in a row", 0, 16},
    {"lookahead", "--lookahead", "N", &Compression::lookahead, "How many frames to look ahead", 0, 250},
    {"adaptive_quantization", "--aq", "on|off", &Compression::adaptive_quantization,
     "Whether flat areas get finer quantisers; by default the preset decides"},
    {"libavcodec_options", "--encoder-option", "NAME=VALUE", &Compression::libavcodec_options,
     "Options of a libavcodec encoder, named as on ffmpeg's command line"},
    {"parallel_gops", "--parallel-gops", "N", &Compression::parallel_gops,
     "How many GOPs to code side by side; 0 is one for each NVENC engine", 0, 16},
    {"split_frame", "--split-frame", "on|off", &Compression::split_frame,
     "Whether NVENC splits each HEVC or AV1 frame among its engines; by default the driver decides"},
};

}  // namespace

std::span<const CompressionOption> compression_options() noexcept { return table; }

std::string help_of(const CompressionOption& option) {
  if (option.least == option.most || option.most >= INT_MAX) return std::string(option.help);
  return fmt::format("{} ({} to {})", option.help, option.least, option.most);
}

Tuning parse_tuning(const std::string& name) {
  std::string word = detail::lower_case(name);
  std::ranges::replace(word, '-', '_');
  if (word == "quality" || word == "hq") return Tuning::quality;
  if (word == "low_latency" || word == "ll" || word == "zerolatency") return Tuning::low_latency;
  if (word == "ultra_low_latency" || word == "ull") return Tuning::ultra_low_latency;
  detail::fail(ErrorCode::invalid_argument,
               "there is no tuning '{}'; use quality, low_latency or ultra_low_latency", name);
}

}  // namespace cuvio
