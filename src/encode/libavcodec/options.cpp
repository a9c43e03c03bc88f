#include "encode/libavcodec/options.hpp"

extern "C" {
#include <libavutil/opt.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <mutex>

#include "base/fail.hpp"

namespace cuvio::detail {
namespace {

using ByPreset = std::array<int, 7>;

/// One translation under way.
struct Translation {
  const EncodeSettings& settings;
  const Compression& compression;
  AVCodecContext& encoder;
  std::map<std::string, std::string> options = {};

  template <class T>
  void set(const std::string& option, const T& value) {
    options[option] = fmt::format("{}", value);
  }

  /// Adds to an option that is itself a list, such as x264-params. In those a later entry wins.
  template <class T>
  void append(const std::string& option, const T& entry) {
    std::string& list = options[option];
    list += fmt::format("{}{}", list.empty() ? "" : ":", entry);
  }

  bool user_sets(std::string_view option) const {
    return std::ranges::any_of(compression.libavcodec_options,
                               [&](const auto& entry) { return option_name(entry.first) == option; });
  }

  int by_preset(const ByPreset& values) const { return values[settings.preset.level - 1]; }

  [[noreturn]] void refuse(const char* what) const {
    fail(ErrorCode::unsupported, "{} has no setting for {}", encoder.codec->name, what);
  }
};

/// SMPTE ST 2086 as x264, x265 and SVT-AV1 read it. The first two count in the standard's units.
std::string mastering_text(const MasteringDisplay& display, bool in_units) {
  const auto number = [&](double value, double units) {
    return in_units ? fmt::format("{}", std::llround(value * units)) : fmt::format("{:.4f}", value);
  };
  const auto point = [&](const Chromaticity& color) {
    return fmt::format("({},{})", number(color.x, 50000), number(color.y, 50000));
  };
  return fmt::format("G{}B{}R{}WP{}L({},{})", point(display.primaries[1]), point(display.primaries[2]),
                     point(display.primaries[0]), point(display.white_point), number(display.max_nits, 10000),
                     number(display.min_nits, 10000));
}

void append_hdr(Translation& job, const std::string& list, const char* mastering_key, const char* light_key) {
  const HdrMetadata& hdr = job.settings.video.appearance.hdr;
  if (hdr.mastering_display) {
    const bool in_units = list != "svtav1-params";
    job.append(list, fmt::format("{}={}", mastering_key, mastering_text(*hdr.mastering_display, in_units)));
  }
  if (hdr.content_light) {
    job.append(list, fmt::format("{}={},{}", light_key, hdr.content_light->max_nits,
                                 hdr.content_light->max_average_nits));
  }
}

void keep_fields(Translation& job) {
  if (job.settings.video.appearance.field_order == FieldOrder::progressive) return;
  job.encoder.flags |= AV_CODEC_FLAG_INTERLACED_DCT | AV_CODEC_FLAG_INTERLACED_ME;
}

/// What x264 and x265 say alike. `list` is the option that takes their own parameters.
void translate_x26x(Translation& job, const std::string& list) {
  const Compression& compression = job.compression;
  job.set("preset", job.settings.preset.x264_name);
  job.set("forced-idr", 1);
  if (job.settings.low_latency()) job.set("tune", "zerolatency");
  if (job.settings.mode == RateMode::quality) job.set("crf", job.settings.quality);
  if (compression.qp) job.set("qp", *compression.qp);
  if (compression.b_frames) job.append(list, fmt::format("bframes={}", *compression.b_frames));
  if (!compression.scene_cuts) job.append(list, "scenecut=0");
  if (compression.lookahead) job.append(list, fmt::format("rc-lookahead={}", *compression.lookahead));
  if (compression.adaptive_quantization) {
    job.append(list, *compression.adaptive_quantization ? "aq-mode=1" : "aq-mode=0");
  }
}

void translate_x264(Translation& job) {
  translate_x26x(job, "x264-params");
  if (job.settings.mode == RateMode::lossless) job.set("qp", 0);
  if (job.settings.low_latency()) job.encoder.thread_type = FF_THREAD_SLICE;
  append_hdr(job, "x264-params", "mastering-display", "cll");
  // Each field of 4:2:0 needs an even height of its own.
  if (job.encoder.height % (2 << av_pix_fmt_desc_get(job.encoder.pix_fmt)->log2_chroma_h) == 0)
    keep_fields(job);
}

void translate_x265(Translation& job) {
  const std::string list = "x265-params";
  job.append(list, "log-level=none:open-gop=0");
  // x265's propagation writes past a buffer if a row has fewer than four blocks of 16 pixels.
  if (job.encoder.width <= 48) job.append(list, "cutree=0");
  // x265 refuses a lookahead that is no longer than its run of B-frames, so the one that is unset gives way.
  const Compression& compression = job.compression;
  if (compression.lookahead && !compression.b_frames) {
    job.append(list, fmt::format("bframes={}", std::clamp(*compression.lookahead - 1, 0, 4)));
  }
  if (compression.b_frames > 4 && !compression.lookahead) job.append(list, "rc-lookahead=40");
  translate_x26x(job, list);
  if (job.settings.mode == RateMode::lossless) job.append(list, "lossless=1");
  if (job.settings.mode == RateMode::constant) job.append(list, "strict-cbr=1");
  append_hdr(job, list, "master-display", "max-cll");
}

void translate_svt_av1(Translation& job) {
  // SVT-AV1 prints its settings unless this variable says otherwise: it has no call for that.
  static std::once_flag quietened;
  std::call_once(quietened, [] { setenv("SVT_LOG", "0", 0); });

  const Compression& compression = job.compression;
  const std::string list = "svtav1-params";
  if (job.settings.mode == RateMode::lossless) job.refuse("lossless coding");
  if (job.settings.gop == 1) job.refuse("key frames alone");
  if (job.settings.low_latency()) job.refuse("one packet out for each frame in");
  if (job.settings.mode == RateMode::constant) job.refuse("a constant bitrate");
  job.set("preset", job.by_preset({12, 11, 10, 8, 6, 5, 4}));
  if (job.settings.mode == RateMode::quality) job.set("crf", on_av1_scale(job.settings.quality));
  if (!compression.scene_cuts) job.append(list, "scd=0");
  if (compression.qp) job.set("qp", std::max(1, on_av1_scale(*compression.qp)));
  if (job.settings.mode == RateMode::variable) {
    if (compression.max_bitrate != 0) job.refuse("a cap on a variable bitrate");
    job.encoder.rc_max_rate = job.encoder.rc_buffer_size = 0;
  }
  if (compression.lookahead) job.append(list, fmt::format("lookahead={}", *compression.lookahead));
  append_hdr(job, list, "mastering-display", "content-light");
}

/// What libaom and libvpx say alike.
void translate_aom_or_vpx(Translation& job) {
  const Compression& compression = job.compression;
  job.set("row-mt", 1);
  if (!compression.scene_cuts) job.encoder.keyint_min = job.settings.gop;
  if (job.settings.mode == RateMode::quality) {
    job.set("crf", on_av1_scale(job.settings.quality));
    job.encoder.bit_rate = compression.max_bitrate;  // Beside a quality, they take it as a cap.
  }
  if (compression.qp) {
    job.encoder.qmin = job.encoder.qmax = on_av1_scale(*compression.qp);
    job.set("crf", job.encoder.qmin);
  }
  if (job.settings.mode == RateMode::constant) job.encoder.rc_min_rate = job.encoder.bit_rate;
  if (job.settings.low_latency()) job.set("lag-in-frames", 0);
  if (compression.lookahead) job.set("lag-in-frames", std::min(*compression.lookahead, 25));
  if (compression.adaptive_quantization) job.set("aq-mode", *compression.adaptive_quantization ? 1 : 0);
}

void translate_aom(Translation& job) {
  translate_aom_or_vpx(job);
  // Its real-time mode is not exact.
  const bool realtime = job.settings.mode != RateMode::lossless &&
                        (job.settings.low_latency() || job.settings.preset.level <= 2);
  if (realtime) job.set("usage", "realtime");
  job.set("cpu-used",
          job.by_preset(realtime ? ByPreset{8, 7, 7, 6, 6, 5, 5} : ByPreset{6, 6, 6, 5, 4, 3, 2}));
  if (job.settings.mode == RateMode::lossless) {
    job.set("crf", 0);
    job.encoder.qmin = job.encoder.qmax = 0;
    job.append("aom-params", "lossless=1");
  }
}

void translate_vpx(Translation& job) {
  translate_aom_or_vpx(job);
  const bool realtime = job.settings.low_latency() || job.settings.preset.level <= 2;
  job.set("deadline", realtime ? "realtime" : "good");
  job.set("cpu-used",
          job.by_preset(realtime ? ByPreset{8, 7, 6, 6, 5, 5, 5} : ByPreset{5, 5, 5, 4, 2, 1, 0}));
  if (job.settings.mode == RateMode::lossless) job.set("lossless", 1);
}

/// OpenH264 has no constant quality, so its quantiser is held at the value of the quality.
void translate_openh264(Translation& job) {
  if (job.settings.mode == RateMode::lossless) job.refuse("lossless coding");
  if (job.compression.b_frames.value_or(0) > 0) job.refuse("B-frames");
  job.set("coder", "cabac");
  if (job.settings.rates.average != 0 || job.user_sets("b")) return job.set("rc_mode", "bitrate");
  const double quantizer = job.compression.qp ? *job.compression.qp : job.settings.quality;
  job.encoder.qmin = job.encoder.qmax = static_cast<int>(std::lround(quantizer));
}

void translate_nvenc(Translation& job) {
  const Compression& compression = job.compression;
  const bool av1 = job.encoder.codec_id == AV_CODEC_ID_AV1;
  job.set("preset", fmt::format("p{}", job.settings.preset.level));
  job.set("forced-idr", 1);
  if (job.settings.low_latency()) {
    job.set("tune", compression.tuning == Tuning::low_latency ? "ll" : "ull");
    job.set("zerolatency", 1);
    job.set("delay", 0);
    job.encoder.max_b_frames = 0;
  }
  if (job.settings.mode == RateMode::lossless) job.set("tune", "lossless");
  if (job.settings.mode == RateMode::constant) job.set("rc", "cbr");
  if (job.settings.mode == RateMode::quality) {
    job.set("cq", nvenc_quality(job.settings.quality, av1));
    const Codec codec = codec_named(avcodec_get_name(job.encoder.codec_id)).value();
    const bool has_own_rate = job.user_sets("b") || job.user_sets("qp") || job.user_sets("level");
    if (!has_own_rate) job.encoder.rc_max_rate = nvenc_quality_cap(job.settings, codec);
    if (!has_own_rate && codec == Codec::hevc && nvenc_needs_high_tier(job.settings)) job.set("tier", "high");
  }
  if (compression.qp) job.set("qp", av1 ? 4 * on_av1_scale(*compression.qp) : *compression.qp);
  if (!compression.scene_cuts) job.set("no-scenecut", 1);
  if (compression.lookahead) job.set("rc-lookahead", *compression.lookahead);
  if (compression.adaptive_quantization) job.set("spatial-aq", *compression.adaptive_quantization ? 1 : 0);
}

/// With the fields that all encoders share: the quality becomes MPEG's quantiser scale, 1 to 31.
void translate_other(Translation& job) {
  const Compression& compression = job.compression;
  const int properties = avcodec_descriptor_get(job.encoder.codec_id)->props;
  const bool always_lossless = (properties & AV_CODEC_PROP_LOSSY) == 0;
  if (job.settings.mode == RateMode::lossless && !always_lossless) job.refuse("lossless coding");
  const AVCodecID codec = job.encoder.codec_id;
  if (codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_MPEG4 || codec == AV_CODEC_ID_PRORES)
    keep_fields(job);
  if (job.settings.low_latency()) {
    job.encoder.max_b_frames = 0;
    job.encoder.thread_type = FF_THREAD_SLICE;
  }
  if (!compression.scene_cuts &&
      av_opt_find(&job.encoder, "sc_threshold", nullptr, 0, AV_OPT_SEARCH_CHILDREN)) {
    job.set("sc_threshold", std::numeric_limits<int>::max());
  }
  if (job.settings.mode == RateMode::constant) job.encoder.rc_min_rate = job.encoder.bit_rate;
  if (job.settings.rates.average != 0 || always_lossless || job.user_sets("b")) return;
  // H.264's quantiser step doubles with every 6.
  const double scale = std::exp2(((compression.qp ? *compression.qp : job.settings.quality) - 12) / 6);
  job.encoder.flags |= AV_CODEC_FLAG_QSCALE;
  job.encoder.global_quality = static_cast<int>(std::clamp(scale, 1.0, 31.0) * FF_QP2LAMBDA);
}

struct Family {
  std::string_view name_part;
  void (*translate)(Translation&);
  bool reads_timestamps;
  bool follows_rate_changes;
};

constexpr Family families[] = {
    {"libx264", translate_x264, true, true},        {"libx265", translate_x265, false, false},
    {"libsvtav1", translate_svt_av1, false, false}, {"libaom", translate_aom, true, false},
    {"libvpx-vp9", translate_vpx, true, false},     {"libopenh264", translate_openh264, false, false},
    {"_nvenc", translate_nvenc, false, true},       {"", translate_other, false, false},
};

const Family& family_of(const AVCodec& codec) {
  return *std::find_if(std::begin(families), std::end(families), [&](const Family& family) {
    return std::string_view(codec.name).find(family.name_part) != std::string_view::npos;
  });
}

}  // namespace

std::string option_name(std::string_view typed) {
  if (typed.starts_with('-')) typed.remove_prefix(1);
  return std::string(typed.substr(0, typed.find(":v")));
}

void apply_rates(const Rates& rates, AVCodecContext& encoder) {
  encoder.bit_rate = rates.average;
  encoder.rc_max_rate = rates.max;
  encoder.rc_buffer_size = static_cast<int>(rates.buffer);
}

void translate(const EncodeSettings& settings, AVCodecContext& encoder, AvDictionary& options) {
  const Compression& compression = settings.compression;
  const Family& family = family_of(*encoder.codec);
  encoder.thread_count = 0;
  // Encoders without a translation keep their own GOP, which for some is part of the format.
  if (compression.gop || !family.name_part.empty()) encoder.gop_size = settings.gop;
  if (compression.b_frames) encoder.max_b_frames = *compression.b_frames;
  if (!settings.repeat_headers) encoder.flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  apply_rates(settings.rates, encoder);

  Translation job{settings, compression, encoder};
  family.translate(job);
  // The default quality must not stand beside a rate that the user's options set.
  if (!compression.quality && (job.user_sets("b") || job.user_sets("qp"))) {
    job.options.erase("crf");
    job.options.erase("cq");
  }
  for (const auto& [typed, value] : compression.libavcodec_options) {
    const std::string option = option_name(typed);
    option.ends_with("-params") ? job.append(option, value) : job.set(option, value);
  }
  for (const auto& [option, value] : job.options) options.set(option, value);
}

bool reads_timestamps(const AVCodec& codec) { return family_of(codec).reads_timestamps; }
bool follows_rate_changes(const AVCodec& codec) { return family_of(codec).follows_rate_changes; }

}  // namespace cuvio::detail
