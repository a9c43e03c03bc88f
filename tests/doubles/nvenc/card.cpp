#include "nvenc/card.hpp"

#include <string>

#include "nvenc/input.hpp"

namespace cuvio::doubles::nvenc {
namespace {

int default_cap(Codec codec, NV_ENC_CAPS which) {
  const bool h264 = codec == Codec::h264;
  const bool av1 = codec == Codec::av1;
  switch (which) {
    case NV_ENC_CAPS_NUM_MAX_BFRAMES:
      return h264 ? 4 : 5;
    case NV_ENC_CAPS_SUPPORTED_RATECONTROL_MODES:
      return 63;
    case NV_ENC_CAPS_WIDTH_MAX:
    case NV_ENC_CAPS_HEIGHT_MAX:
      return h264 ? 4096 : 8192;
    case NV_ENC_CAPS_WIDTH_MIN:
      return h264 ? 145 : 129;
    case NV_ENC_CAPS_HEIGHT_MIN:
      return h264 ? 49 : av1 ? 65 : 33;
    case NV_ENC_CAPS_MB_NUM_MAX:
      return h264 ? 65536 : 262144;
    case NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE:
      return 3;
    case NV_ENC_CAPS_SUPPORT_10BIT_ENCODE:
      return !h264 || NVENC_AT_LEAST(13, 0) ? 1 : 0;
#if NVENC_AT_LEAST(13, 0)
    case NV_ENC_CAPS_SUPPORT_YUV422_ENCODE:
#endif
    case NV_ENC_CAPS_SUPPORT_YUV444_ENCODE:
    case NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE:
      return av1 ? 0 : 1;
    case NV_ENC_CAPS_SUPPORT_CABAC:
    case NV_ENC_CAPS_SUPPORT_DYN_RES_CHANGE:
    case NV_ENC_CAPS_SUPPORT_DYN_BITRATE_CHANGE:
    case NV_ENC_CAPS_SUPPORT_CUSTOM_VBV_BUF_SIZE:
    case NV_ENC_CAPS_SUPPORT_LOOKAHEAD:
    case NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ:
    case NV_ENC_CAPS_SUPPORT_MULTIPLE_REF_FRAMES:
    case NV_ENC_CAPS_NUM_ENCODER_ENGINES:
      return 1;
    default:
      return 0;
  }
}

bool among(const std::vector<GUID>& guids, const GUID& guid) {
  return std::any_of(guids.begin(), guids.end(), [&](const GUID& other) { return same(other, guid); });
}

int preset_number(const GUID& guid) {
  int number = 1;
  for (const GUID& preset : Card::presets()) {
    if (same(preset, guid)) return number;
    ++number;
  }
  throw Refusal{NV_ENC_ERR_UNSUPPORTED_PARAM, "the preset is not one of P1 to P7"};
}

template <class CodecConfig>
void fill_preset(CodecConfig& own, std::uint32_t idr_period) {
  own.chromaFormatIDC = 1;
  own.idrPeriod = idr_period;
#if NVENC_AT_LEAST(12, 2)
  own.inputBitDepth = own.outputBitDepth = NV_ENC_BIT_DEPTH_8;
#endif
}

void check_profile(const GUID& profile, const Setup& setup) {
  valid(among(Card::profiles(setup.codec), profile), "the profile is not one of this codec");
  if (same(profile, NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID)) return;
  const bool extended =
      same(profile, NV_ENC_H264_PROFILE_HIGH_444_GUID) || same(profile, NV_ENC_HEVC_PROFILE_FREXT_GUID);
  const bool only_8_bit = same(profile, NV_ENC_HEVC_PROFILE_MAIN_GUID) ||
                          same(profile, NV_ENC_H264_PROFILE_HIGH_GUID) ||
                          same(profile, NV_ENC_H264_PROFILE_MAIN_GUID);
  valid(setup.chroma_format != 3 || extended, "the profile has no 4:4:4");
#if NVENC_AT_LEAST(13, 0)
  valid(setup.chroma_format != 2 || extended || same(profile, NV_ENC_H264_PROFILE_HIGH_422_GUID),
        "the profile has no 4:2:2");
#endif
  valid(setup.bit_depth == 8 || !only_8_bit, "the profile has only 8 bits");
  valid(setup.b_frames == 0 || !same(profile, NV_ENC_H264_PROFILE_BASELINE_GUID),
        "the profile has no B-frames");
}

void check_rate_control(const NV_ENC_RC_PARAMS& rate, const Setup& setup) {
  const bool av1 = setup.codec == Codec::av1;
  const NV_ENC_QP& qp = rate.constQP;
  valid(rate.rateControlMode <= NV_ENC_PARAMS_RC_CBR, "the rate control mode is obsolete");
  valid(rate.rateControlMode != NV_ENC_PARAMS_RC_CONSTQP ||
            std::max({qp.qpIntra, qp.qpInterP, qp.qpInterB}) <= (av1 ? 255U : 51U),
        "constQP is out of range");
  valid(rate.targetQuality <= (av1 ? 63 : 51), "targetQuality is out of range");
  valid(setup.lookahead <= 31 - setup.b_frames, "lookaheadDepth exceeds 31 less the B-frames");
  valid(rate.zeroReorderDelay == 0 || setup.b_frames == 0, "zeroReorderDelay is set with B-frames");
}

}  // namespace

std::vector<GUID> Card::codecs() const {
  std::vector<GUID> guids;
  if (settings_.h264) guids.push_back(NV_ENC_CODEC_H264_GUID);
  if (settings_.hevc) guids.push_back(NV_ENC_CODEC_HEVC_GUID);
#if NVENC_AT_LEAST(12, 0)
  if (settings_.av1) guids.push_back(NV_ENC_CODEC_AV1_GUID);
#endif
  return guids;
}

Codec Card::codec(const GUID& guid) const {
  require(among(codecs(), guid), NV_ENC_ERR_UNSUPPORTED_PARAM, "the card does not list this codec");
  if (same(guid, NV_ENC_CODEC_H264_GUID)) return Codec::h264;
  return same(guid, NV_ENC_CODEC_HEVC_GUID) ? Codec::hevc : Codec::av1;
}

std::vector<GUID> Card::presets() {
  return {NV_ENC_PRESET_P1_GUID, NV_ENC_PRESET_P2_GUID, NV_ENC_PRESET_P3_GUID, NV_ENC_PRESET_P4_GUID,
          NV_ENC_PRESET_P5_GUID, NV_ENC_PRESET_P6_GUID, NV_ENC_PRESET_P7_GUID};
}

std::vector<GUID> Card::profiles(Codec codec) {
  std::vector<GUID> guids{NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID};
  const auto add = [&](Codec owner, std::initializer_list<GUID> more) {
    if (owner == codec) guids.insert(guids.end(), more);
  };
  add(Codec::h264, {NV_ENC_H264_PROFILE_BASELINE_GUID, NV_ENC_H264_PROFILE_MAIN_GUID,
                    NV_ENC_H264_PROFILE_HIGH_GUID, NV_ENC_H264_PROFILE_HIGH_444_GUID});
  add(Codec::hevc,
      {NV_ENC_HEVC_PROFILE_MAIN_GUID, NV_ENC_HEVC_PROFILE_MAIN10_GUID, NV_ENC_HEVC_PROFILE_FREXT_GUID});
#if NVENC_AT_LEAST(12, 0)
  add(Codec::av1, {NV_ENC_AV1_PROFILE_MAIN_GUID});
#endif
#if NVENC_AT_LEAST(13, 0)
  add(Codec::h264, {NV_ENC_H264_PROFILE_HIGH_10_GUID, NV_ENC_H264_PROFILE_HIGH_422_GUID});
#endif
  return guids;
}

std::vector<NV_ENC_BUFFER_FORMAT> Card::formats(Codec codec) const {
  std::vector<NV_ENC_BUFFER_FORMAT> ids;
  for (const InputFormat& format : input_formats()) {
    if (format.bit_depth > 8 && cap(codec, NV_ENC_CAPS_SUPPORT_10BIT_ENCODE) == 0) continue;
    if (codes_chroma(codec, format.chroma_format())) ids.push_back(format.id);
  }
  return ids;
}

bool Card::codes_chroma(Codec codec, int chroma_format) const {
#if NVENC_AT_LEAST(13, 0)
  if (chroma_format == 2) return cap(codec, NV_ENC_CAPS_SUPPORT_YUV422_ENCODE) != 0;
#endif
  return chroma_format == 1 || (chroma_format == 3 && cap(codec, NV_ENC_CAPS_SUPPORT_YUV444_ENCODE) != 0);
}

int Card::cap(Codec codec, NV_ENC_CAPS which) const {
  const auto found = settings_.caps.find(which);
  return found != settings_.caps.end() ? found->second : default_cap(codec, which);
}

NV_ENC_CONFIG Card::preset(Codec codec, const GUID& guid, NV_ENC_TUNING_INFO tuning) const {
  valid(tuning > NV_ENC_TUNING_INFO_UNDEFINED && tuning < NV_ENC_TUNING_INFO_COUNT,
        "the tuning is undefined");
  const int number = preset_number(guid);
  const bool low_latency =
      tuning == NV_ENC_TUNING_INFO_LOW_LATENCY || tuning == NV_ENC_TUNING_INFO_ULTRA_LOW_LATENCY;
  const bool lossless = tuning == NV_ENC_TUNING_INFO_LOSSLESS;
  const bool for_quality = !low_latency && !lossless;

  NV_ENC_CONFIG config{};
  config.version = NV_ENC_CONFIG_VER;
  config.profileGUID = NV_ENC_CODEC_PROFILE_AUTOSELECT_GUID;
  config.gopLength = low_latency ? NVENC_INFINITE_GOPLENGTH : 250;
  config.frameIntervalP =
      1 + (for_quality && number >= 3 ? std::min(3, cap(codec, NV_ENC_CAPS_NUM_MAX_BFRAMES)) : 0);
  config.frameFieldMode = NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME;
  config.mvPrecision = NV_ENC_MV_PRECISION_QUARTER_PEL;
  NV_ENC_RC_PARAMS& rate = config.rcParams;
  rate.rateControlMode = lossless      ? NV_ENC_PARAMS_RC_CONSTQP
                         : low_latency ? NV_ENC_PARAMS_RC_CBR
                                       : NV_ENC_PARAMS_RC_VBR;
  if (!lossless) rate.constQP = {28, 31, 25};
  if (for_quality && number >= 6 && cap(codec, NV_ENC_CAPS_SUPPORT_LOOKAHEAD) != 0) {
    rate.enableLookahead = 1;
    rate.lookaheadDepth = 8;
  }
  NV_ENC_CODEC_CONFIG& own = config.encodeCodecConfig;
  if (codec == Codec::h264) fill_preset(own.h264Config, config.gopLength);
  if (codec == Codec::h264 && lossless) own.h264Config.qpPrimeYZeroTransformBypassFlag = 1;
  if (codec == Codec::hevc) fill_preset(own.hevcConfig, config.gopLength);
#if NVENC_AT_LEAST(12, 0)
  if (codec == Codec::av1) fill_preset(own.av1Config, config.gopLength);
#endif
  return config;
}

void Card::check(const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config,
                 const Setup& setup) const {
  preset(setup.codec, init.presetGUID, init.tuningInfo);
  valid(init.enableEncodeAsync == 0, "Linux has no asynchronous mode");
  valid(init.enablePTD == 1, "enablePTD is not set");
  valid(config.frameFieldMode == NV_ENC_PARAMS_FRAME_FIELD_MODE_FRAME, "the card codes only frames");
  valid(setup.chroma_format == 3 || codes_chroma(setup.codec, setup.chroma_format),
        "the card has no such chromaFormatIDC");
#if NVENC_AT_LEAST(12, 1)
  const bool forces_split =
      init.splitEncodeMode != NV_ENC_SPLIT_AUTO_MODE && init.splitEncodeMode != NV_ENC_SPLIT_DISABLE_MODE;
  valid(!forces_split || setup.codec != Codec::h264, "H.264 has no split-frame mode");
#endif
  valid(setup.bit_depth == 8 || setup.bit_depth == 10, "the output bit depth must be 8 or 10");
  valid(setup.input_bit_depth == 8 || setup.input_bit_depth == 10, "the input bit depth must be 8 or 10");
  valid(setup.chroma_format == 3 || (setup.width % 2 == 0 && setup.height % 2 == 0), "the size is odd");
  valid(config.frameIntervalP >= 0 && config.gopLength > 0, "the GOP is empty");
  valid(config.gopLength != NVENC_INFINITE_GOPLENGTH || setup.b_frames == 0, "an infinite GOP has B-frames");
  valid(static_cast<std::uint32_t>(config.frameIntervalP) <= config.gopLength,
        "frameIntervalP exceeds gopLength");
  check_profile(config.profileGUID, setup);
  check_rate_control(config.rcParams, setup);
  check_caps(init, config, setup);
}

void Card::check_caps(const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config,
                      const Setup& setup) const {
#define WITHIN(value, which) \
  require((value) <= cap(setup.codec, which), NV_ENC_ERR_UNSUPPORTED_PARAM, "goes beyond " #which)
  WITHIN(std::max(setup.width, static_cast<int>(init.maxEncodeWidth)), NV_ENC_CAPS_WIDTH_MAX);
  WITHIN(std::max(setup.height, static_cast<int>(init.maxEncodeHeight)), NV_ENC_CAPS_HEIGHT_MAX);
  WITHIN(setup.b_frames, NV_ENC_CAPS_NUM_MAX_BFRAMES);
  WITHIN(int{setup.b_references}, NV_ENC_CAPS_SUPPORT_BFRAME_REF_MODE);
  WITHIN(int{setup.bit_depth > 8}, NV_ENC_CAPS_SUPPORT_10BIT_ENCODE);
  WITHIN(int{setup.chroma_format == 3}, NV_ENC_CAPS_SUPPORT_YUV444_ENCODE);
  WITHIN(int{setup.lossless}, NV_ENC_CAPS_SUPPORT_LOSSLESS_ENCODE);
  WITHIN(int{setup.lookahead > 0}, NV_ENC_CAPS_SUPPORT_LOOKAHEAD);
  WITHIN(int{config.rcParams.enableTemporalAQ != 0}, NV_ENC_CAPS_SUPPORT_TEMPORAL_AQ);
  WITHIN(int{init.enableWeightedPrediction != 0}, NV_ENC_CAPS_SUPPORT_WEIGHTED_PREDICTION);
#undef WITHIN
  require(setup.width >= cap(setup.codec, NV_ENC_CAPS_WIDTH_MIN) &&
              setup.height >= cap(setup.codec, NV_ENC_CAPS_HEIGHT_MIN),
          NV_ENC_ERR_INVALID_PARAM, "the size is below the card's minimum");
}

}  // namespace cuvio::doubles::nvenc
