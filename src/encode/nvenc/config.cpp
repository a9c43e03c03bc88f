#include "encode/nvenc/config.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "driver/nvenc_library.hpp"
#include "driver/nvenc_versions.hpp"
#include "ffmpeg/av.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {
namespace {

constexpr int max_lookahead_and_b_frames = 31;

[[noreturn]] void refuse(Codec codec, const std::string& what) {
  fail(ErrorCode::unsupported, "this GPU's NVENC cannot code {} {}", display_name(codec), what);
}

/// For what the card may have, and NVENC's API has only from that version on. The driver or the build is
/// older.
[[noreturn]] void refuse_for_api(const char* feature, int api) {
  const std::string driver =
      nvenc_driver_api() < api ? fmt::format(", and driver {} or newer", nvenc_minimum_driver(api)) : "";
  fail(ErrorCode::unsupported, "NVENC's API {} lacks {}; that needs a build with ffnvcodec {} or newer{}",
       nvenc_api_name(nvenc_header_api), feature, nvenc_api_name(api), driver);
}

void require_codec(const NvencSession& session, Codec codec) {
  if (session.has(codec)) return;
  if (codec == Codec::av1 && nvenc_av1_guid() == nullptr) refuse_for_api("AV1", 12 * 16);
  fail(ErrorCode::unsupported, "this GPU's NVENC lacks {}", display_name(codec));
}

/// The nearest format that NVENC reads. It turns 8-bit RGBA into 4:2:0 itself.
std::pair<PixelFormat, NV_ENC_BUFFER_FORMAT> input_for(PixelFormat format, const EncoderCapability& card) {
  if (format == formats::bgra) return {format, NV_ENC_BUFFER_FORMAT_ARGB};  // Its names are by word order.
  if (format == formats::rgba) return {format, NV_ENC_BUFFER_FORMAT_ABGR};
  if (format == formats::yuv420p) return {format, NV_ENC_BUFFER_FORMAT_IYUV};

  int bits = bit_depth(format.sample);
  if (lacks_chroma_planes(format)) bits = bits > 8 && card.codec != Codec::h264 && card.ten_bit ? 10 : 8;
  if (bits > (card.ten_bit ? 10 : 8)) {
    refuse(card.codec, fmt::format("in {} bits: its limit is {}", bits, card.ten_bit ? 10 : 8));
  }
  if (format.layout == Layout::nv16 || format.layout == Layout::yuv422) {
    if (!nvenc_yuv422() && card.codec != Codec::av1) refuse_for_api("4:2:2", 13 * 16);
    if (!card.yuv422) refuse(card.codec, "in 4:2:2");
    if (bits == 8) return {{Layout::nv16, Sample::u8}, nvenc_yuv422()->format};
    return {{Layout::nv16, Sample::u10_msb}, nvenc_yuv422()->deep_format};
  }
  if (format.layout != Layout::yuv444) {
    if (bits == 8) return {formats::nv12, NV_ENC_BUFFER_FORMAT_NV12};
    return {formats::p010, NV_ENC_BUFFER_FORMAT_YUV420_10BIT};
  }
  if (!card.yuv444) refuse(card.codec, "in 4:4:4");
  if (bits == 8) return {formats::yuv444p, NV_ENC_BUFFER_FORMAT_YUV444};
  return {{Layout::yuv444, Sample::u10_msb}, NV_ENC_BUFFER_FORMAT_YUV444_10BIT};
}

void require_size(const VideoDescription& video, const EncoderCapability& card) {
  const auto refuse_size = [&](const std::string& limit) {
    refuse(card.codec, fmt::format("at a size of {}x{}: {}", video.width, video.height, limit));
  };
  if (video.width < card.min_width || video.height < card.min_height) {
    refuse_size(fmt::format("its smallest is {}x{}", card.min_width, card.min_height));
  }
  if (video.width > card.max_width || video.height > card.max_height) {
    refuse_size(fmt::format("its largest is {}x{}", card.max_width, card.max_height));
  }
  if (video.width % 2 != 0 || video.height % 2 != 0) refuse_size("both sides must be even");
}

void require_features(const EncodeSettings& settings, const EncoderCapability& card) {
  const int b_frames = settings.compression.b_frames.value_or(0);
  const int lookahead = settings.compression.lookahead.value_or(0);
  if (b_frames > card.max_b_frames) {
    refuse(card.codec, fmt::format("with {} B-frames: its limit is {}", b_frames, card.max_b_frames));
  }
  const int max_lookahead = card.lookahead ? max_lookahead_and_b_frames - b_frames : 0;
  if (lookahead > max_lookahead) {
    refuse(card.codec, fmt::format("with a lookahead of {}: its limit is {}", lookahead, max_lookahead));
  }
  if (settings.mode != RateMode::lossless) return;
  if (!card.lossless) refuse(card.codec, "losslessly");
  if (lacks_chroma_planes(settings.video.format)) refuse(card.codec, "losslessly from RGB or grey");
}

VideoDescription coded_video(const EncodeSettings& settings, PixelFormat input) {
  if (!traits(input.layout).is_rgb) {
    return converted_video(settings, input == formats::yuv420p ? formats::nv12 : input);
  }
  // NVENC's own conversion is BT.601 in limited range, at any size.
  VideoDescription video = converted_video(settings, formats::nv12);
  video.appearance.color.matrix = ColorMatrix::bt470bg;
  video.appearance.color.siting = ChromaSiting::unspecified;
  return video;
}

NV_ENC_TUNING_INFO tuning_of(const EncodeSettings& settings) {
  if (settings.mode == RateMode::lossless) return NV_ENC_TUNING_INFO_LOSSLESS;
  if (!settings.low_latency()) return NV_ENC_TUNING_INFO_HIGH_QUALITY;
  return settings.compression.tuning == Tuning::low_latency ? NV_ENC_TUNING_INFO_LOW_LATENCY
                                                            : NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
}

/// For AV1 these fields are the size to show, and for the others its ratio.
void set_aspect(const VideoDescription& video, Codec codec, NV_ENC_INITIALIZE_PARAMS& start) {
  const Rational pixel = video.appearance.pixel_aspect;
  int width = video.width;
  int height = video.height;
  if (codec != Codec::av1) {
    av_reduce(&width, &height, std::int64_t{width} * pixel.num, std::int64_t{height} * pixel.den, 1 << 20);
  } else if (pixel.num > pixel.den) {
    width = static_cast<int>(av_rescale(width, pixel.num, pixel.den));
  } else {
    height = static_cast<int>(av_rescale(height, pixel.den, pixel.num));
  }
  start.darWidth = width;
  start.darHeight = height;
}

NV_ENC_INITIALIZE_PARAMS start_parameters(const EncodeSettings& settings, Codec codec) {
  const GUID presets[] = {NV_ENC_PRESET_P1_GUID, NV_ENC_PRESET_P2_GUID, NV_ENC_PRESET_P3_GUID,
                          NV_ENC_PRESET_P4_GUID, NV_ENC_PRESET_P5_GUID, NV_ENC_PRESET_P6_GUID,
                          NV_ENC_PRESET_P7_GUID};
  NV_ENC_INITIALIZE_PARAMS start{};
  start.version = NV_ENC_INITIALIZE_PARAMS_VER;
  start.encodeGUID = *nvenc_codec_guid(codec);
  start.presetGUID = presets[settings.preset.level - 1];
  start.tuningInfo = tuning_of(settings);
  start.encodeWidth = settings.video.width;
  start.encodeHeight = settings.video.height;
  start.frameRateNum = settings.video.frame_rate.num;
  start.frameRateDen = settings.video.frame_rate.den;
  start.enablePTD = 1;
  set_aspect(settings.video, codec, start);
  if (const std::optional<bool> split = settings.compression.split_frame) {
    if (*split && codec == Codec::h264) refuse(codec, "in split frames; use parallel GOPs");
    if (!set_split_frame(start, *split) && *split) refuse_for_api("split frames", 12 * 16 + 1);
  }
  return start;
}

NV_ENC_CONFIG preset_of(const NvencSession& session, const NV_ENC_INITIALIZE_PARAMS& start) {
  NV_ENC_PRESET_CONFIG preset{};
  preset.version = NV_ENC_PRESET_CONFIG_VER;
  preset.presetCfg.version = NV_ENC_CONFIG_VER;
  session.check(session.call(&NvencApi::nvEncGetEncodePresetConfigEx, start.encodeGUID, start.presetGUID,
                             start.tuningInfo, &preset),
                "give its preset");
  preset.presetCfg.version = NV_ENC_CONFIG_VER;
  return preset.presetCfg;
}

/// What the user set has been checked. What comes from the preset gives way to that, and to the card.
void set_gop_structure(const EncodeSettings& settings, const EncoderCapability& card, NV_ENC_CONFIG& coding) {
  const Compression& compression = settings.compression;
  NV_ENC_RC_PARAMS& control = coding.rcParams;
  const int preset_lookahead = control.enableLookahead != 0 && card.lookahead ? control.lookaheadDepth : 0;
  int b_frames = compression.b_frames.value_or(coding.frameIntervalP - 1);
  int lookahead = compression.lookahead.value_or(preset_lookahead);
  if (settings.low_latency()) b_frames = lookahead = 0;
  // The driver wants a GOP longer than the distance between P-frames.
  b_frames = std::max(0, std::min({b_frames, card.max_b_frames, settings.gop - 2,
                                   max_lookahead_and_b_frames - compression.lookahead.value_or(0)}));
  lookahead = std::min(lookahead, max_lookahead_and_b_frames - b_frames);

  coding.gopLength = settings.gop;
  coding.frameIntervalP = settings.gop == 1 ? 0 : b_frames + 1;
  coding.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
  control.enableLookahead = lookahead > 0 ? 1 : 0;
  control.lookaheadDepth = lookahead;
  if (settings.low_latency()) control.zeroReorderDelay = 1;
}

/// I- and B-frames lie as far from `qp` as x264 puts them.
NV_ENC_QP constant_qp(int qp, Codec codec) {
  const auto scaled = [&](int offset) {
    const int value = std::clamp(qp + offset, 0, 51);
    return static_cast<std::uint32_t>(codec == Codec::av1 ? 4 * on_av1_scale(value) : value);
  };
  return {.qpInterP = scaled(0), .qpInterB = scaled(2), .qpIntra = scaled(-3)};
}

void set_rate_control(const EncodeSettings& settings, Codec codec, NV_ENC_RC_PARAMS& control) {
  apply_rates(settings.rates, control);
  switch (settings.mode) {
    case RateMode::lossless:
    case RateMode::qp:
      control.rateControlMode = NV_ENC_PARAMS_RC_CONSTQP;
      control.constQP = settings.compression.qp ? constant_qp(*settings.compression.qp, codec) : NV_ENC_QP{};
      break;
    case RateMode::quality: {
      const double quality = nvenc_quality(settings.quality, codec == Codec::av1);
      const long fixed_point = std::lround(quality * 256);
      control.rateControlMode = NV_ENC_PARAMS_RC_VBR;
      control.targetQuality = static_cast<std::uint8_t>(fixed_point / 256);
      control.targetQualityLSB = static_cast<std::uint8_t>(fixed_point % 256);
      control.maxBitRate = static_cast<std::uint32_t>(nvenc_quality_cap(settings, codec));
      control.vbvBufferSize = 0;  // Constant quality heeds the cap alone.
      break;
    }
    case RateMode::variable:
      control.rateControlMode = NV_ENC_PARAMS_RC_VBR;
      break;
    case RateMode::constant:
      control.rateControlMode = NV_ENC_PARAMS_RC_CBR;
      break;
  }
  if (!settings.compression.scene_cuts) control.disableIadapt = 1;
  if (const std::optional<bool> adaptive = settings.compression.adaptive_quantization) {
    control.enableAQ = *adaptive && settings.mode != RateMode::lossless ? 1 : 0;
    if (control.enableAQ == 0) control.enableTemporalAQ = 0;
  }
}

void describe(NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui, const VideoDescription& video) {
  const Color& color = video.appearance.color;
  constexpr int unspecified_video_format = 5;
  set_code_point(vui.videoFormat, unspecified_video_format);
  set_code_point(vui.colourMatrix, color.matrix);
  set_code_point(vui.colourPrimaries, color.primaries);
  set_code_point(vui.transferCharacteristics, color.transfer);
  vui.videoFullRangeFlag = color.range == ColorRange::full;
  vui.colourDescriptionPresentFlag = color.matrix != ColorMatrix::unspecified ||
                                     color.primaries != ColorPrimaries::unspecified ||
                                     color.transfer != ColorTransfer::unspecified;
  vui.videoSignalTypePresentFlag = vui.colourDescriptionPresentFlag | vui.videoFullRangeFlag;
  // Left is what a stream means when it says nothing.
  if (color.siting > ChromaSiting::left && video.format.layout == Layout::nv12) {
    vui.chromaSampleLocationFlag = 1;
    vui.chromaSampleLocationTop = vui.chromaSampleLocationBot = static_cast<int>(color.siting) - 1;
  }
}

template <class CodecConfig>
void set_for_any_codec(CodecConfig& codec, const NvencConfig& config) {
  codec.idrPeriod = config.coding.gopLength;
  const Layout layout = config.video.format.layout;
  codec.chromaFormatIDC = layout == Layout::yuv444 ? 3 : layout == Layout::nv16 ? 2 : 1;
  set_bit_depth(codec, bit_depth(config.video.format.sample));
  if (config.coding.frameIntervalP <= 2) codec.useBFramesAsRef = NV_ENC_BFRAME_REF_MODE_DISABLED;
}

template <class CodecConfig>
void set_for_h264_or_hevc(CodecConfig& codec, const NvencConfig& config, const EncodeSettings& settings) {
  set_for_any_codec(codec, config);
  constexpr int slices_per_picture = 3;
  codec.sliceMode = slices_per_picture;
  codec.sliceModeData = 1;
  codec.disableSPSPPS = !settings.repeat_headers;
  codec.repeatSPSPPS = settings.repeat_headers;
  codec.outputPictureTimingSEI = 1;
  codec.outputBufferingPeriodSEI = settings.mode == RateMode::constant;
}

void set_h264(NvencConfig& config, const EncodeSettings& settings) {
  NV_ENC_CONFIG_H264& h264 = config.coding.encodeCodecConfig.h264Config;
  set_for_h264_or_hevc(h264, config, settings);
  describe(h264.h264VUIParameters, config.video);
  // It tells a decoder how few frames it has to hold back.
  h264.h264VUIParameters.bitstreamRestrictionFlag = 1;
  h264.qpPrimeYZeroTransformBypassFlag = settings.mode == RateMode::lossless;
  if (h264.chromaFormatIDC == 3) {
    config.coding.profileGUID = NV_ENC_H264_PROFILE_HIGH_444_GUID;
  } else if (settings.mode != RateMode::lossless) {  // The lossless preset brings its profile.
    config.coding.profileGUID = h264.chromaFormatIDC == 2
                                    ? nvenc_yuv422()->h264_profile
                                    : nvenc_h264_profile(bit_depth(config.video.format.sample));
  }
}

void set_hevc(NvencConfig& config, const EncodeSettings& settings) {
  NV_ENC_CONFIG_HEVC& hevc = config.coding.encodeCodecConfig.hevcConfig;
  set_for_h264_or_hevc(hevc, config, settings);
  describe(hevc.hevcVUIParameters, config.video);
  const bool deep = bit_depth(config.video.format.sample) > 8;
  config.coding.profileGUID = deep ? NV_ENC_HEVC_PROFILE_MAIN10_GUID : NV_ENC_HEVC_PROFILE_MAIN_GUID;
  if (hevc.chromaFormatIDC != 1) config.coding.profileGUID = NV_ENC_HEVC_PROFILE_FREXT_GUID;
  if (nvenc_needs_high_tier(settings)) hevc.tier = NV_ENC_TIER_HEVC_HIGH;
}

void set_av1(NvencConfig& config) {
  with_av1_config(config.coding, [&](auto& av1) {
    const Color& color = config.video.appearance.color;
    set_for_any_codec(av1, config);
    // MP4 and Matroska too want the sequence header in each key frame.
    av1.disableSeqHdr = 0;
    av1.repeatSeqHdr = 1;
    set_code_point(av1.matrixCoefficients, color.matrix);
    set_code_point(av1.colorPrimaries, color.primaries);
    set_code_point(av1.transferCharacteristics, color.transfer);
    av1.colorRange = color.range == ColorRange::full;
    if (color.siting == ChromaSiting::left) av1.chromaSamplePosition = 1;
    if (color.siting == ChromaSiting::top_left) av1.chromaSamplePosition = 2;
  });
}

}  // namespace

// AV1 hides its reordering inside packets that each show one frame, in order.
int NvencConfig::reorder_delay() const noexcept {
  return codec == Codec::av1 ? 0 : std::max(coding.frameIntervalP - 1, 0);
}

int NvencConfig::frames_in_flight() const noexcept {
  if (coding.rcParams.zeroReorderDelay != 0) return 1;
  // Two groups of B-frames for each of two engines; or the lookahead, a group and a few frames at work.
  const int group = std::max(coding.frameIntervalP, 1);
  const int lookahead = coding.rcParams.lookaheadDepth;
  return std::max(4 * group - 1, lookahead > 0 ? lookahead + group + 4 : 0);
}

void apply_rates(const Rates& rates, NV_ENC_RC_PARAMS& control) {
  control.averageBitRate = static_cast<std::uint32_t>(rates.average);
  control.maxBitRate = static_cast<std::uint32_t>(rates.max);
  control.vbvBufferSize = static_cast<std::uint32_t>(rates.buffer);
  control.vbvInitialDelay = 0;
}

NvencConfig configure_nvenc(const NvencSession& session, const EncodeSettings& settings, Codec codec) {
  require_codec(session, codec);
  NvencConfig config{};
  config.codec = codec;
  config.capability = session.capability(codec);
  config.engines = session.engines(codec);
  require_size(settings.video, config.capability);
  require_features(settings, config.capability);
  std::tie(config.input_format, config.buffer_format) = input_for(settings.video.format, config.capability);
  config.video = coded_video(settings, config.input_format);

  config.start = start_parameters(settings, codec);
  config.coding = preset_of(session, config.start);
  set_gop_structure(settings, config.capability, config.coding);
  set_rate_control(settings, codec, config.coding.rcParams);
  if (codec == Codec::h264) set_h264(config, settings);
  if (codec == Codec::hevc) set_hevc(config, settings);
  if (codec == Codec::av1) set_av1(config);
  return config;
}

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
