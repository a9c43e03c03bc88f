#include "nvenc/setup.hpp"

#include <cmath>

namespace cuvio::doubles::nvenc {
namespace {

template <class CodecConfig>
void read_common(const CodecConfig& config, Setup& setup) {
  setup.chroma_format = static_cast<int>(config.chromaFormatIDC);
  setup.b_references = config.useBFramesAsRef != NV_ENC_BFRAME_REF_MODE_DISABLED;
  if (config.idrPeriod != 0) setup.idr_period = config.idrPeriod;
  if constexpr (requires { config.outputBitDepth; }) {
    setup.bit_depth = config.outputBitDepth;
    setup.input_bit_depth = config.inputBitDepth;
  } else if constexpr (requires { config.pixelBitDepthMinus8; }) {
    setup.bit_depth = setup.input_bit_depth = 8 + static_cast<int>(config.pixelBitDepthMinus8);
  }
}

template <class CodecConfig>
void read_h26x(const CodecConfig& config, const NV_ENC_CONFIG_H264_VUI_PARAMETERS& vui, Setup& setup) {
  read_common(config, setup);
  setup.first_headers = config.disableSPSPPS == 0;
  setup.repeat_headers = config.repeatSPSPPS != 0;
  if (vui.chromaSampleLocationFlag != 0)
    setup.chroma_location = static_cast<AVChromaLocation>(vui.chromaSampleLocationTop + 1);
  if (vui.videoSignalTypePresentFlag == 0) return;
  setup.range = vui.videoFullRangeFlag != 0 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  if (vui.colourDescriptionPresentFlag == 0) return;
  setup.primaries = static_cast<AVColorPrimaries>(vui.colourPrimaries);
  setup.transfer = static_cast<AVColorTransferCharacteristic>(vui.transferCharacteristics);
  setup.matrix = static_cast<AVColorSpace>(vui.colourMatrix);
}

#if NVENC_AT_LEAST(12, 0)
void read_av1(const NV_ENC_CONFIG_AV1& config, Setup& setup) {
  read_common(config, setup);
  setup.first_headers = false;  // libaom writes its own at every key frame.
  setup.range = config.colorRange != 0 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  setup.primaries = static_cast<AVColorPrimaries>(config.colorPrimaries);
  setup.transfer = static_cast<AVColorTransferCharacteristic>(config.transferCharacteristics);
  setup.matrix = static_cast<AVColorSpace>(config.matrixCoefficients);
}
#endif

// There is no rate control: a bitrate picks a QP, six steps to each halving.
int quantizer(const NV_ENC_RC_PARAMS& rate, const Setup& setup) {
  const bool av1 = setup.codec == Codec::av1;
  if (rate.rateControlMode == NV_ENC_PARAMS_RC_CONSTQP)
    return static_cast<int>(rate.constQP.qpInterP) / (av1 ? 5 : 1);
  if (rate.rateControlMode == NV_ENC_PARAMS_RC_VBR && rate.targetQuality != 0) {
    // With no cap, a card takes a low one from the level. Here that stands as a least QP.
    constexpr int least_with_no_cap = 16;
    return std::max(rate.targetQuality * 51 / (av1 ? 63 : 51), rate.maxBitRate == 0 ? least_with_no_cap : 0);
  }
  if (rate.averageBitRate == 0) return 26;
  const double bits_per_pixel = rate.averageBitRate / av_q2d(setup.frame_rate) / setup.width / setup.height;
  return static_cast<int>(std::clamp(30 - 6 * std::log2(bits_per_pixel / 0.1), 10.0, 51.0));
}

}  // namespace

AVPixelFormat Setup::pixel_format() const {
  if (chroma_format == 3) return bit_depth > 8 ? AV_PIX_FMT_YUV444P10 : AV_PIX_FMT_YUV444P;
  if (chroma_format == 2) return bit_depth > 8 ? AV_PIX_FMT_YUV422P10 : AV_PIX_FMT_YUV422P;
  return bit_depth > 8 ? AV_PIX_FMT_YUV420P10 : AV_PIX_FMT_YUV420P;
}

Setup interpret(Codec codec, const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config) {
  Setup setup{.codec = codec,
              .width = static_cast<int>(init.encodeWidth),
              .height = static_cast<int>(init.encodeHeight)};
  if (init.frameRateNum != 0 && init.frameRateDen != 0) {
    setup.frame_rate = {static_cast<int>(init.frameRateNum), static_cast<int>(init.frameRateDen)};
  }
  if (init.darWidth != 0 && init.darHeight != 0) {
    av_reduce(&setup.sample_aspect.num, &setup.sample_aspect.den, std::int64_t{init.darWidth} * setup.height,
              std::int64_t{init.darHeight} * setup.width, 4096);
  }
  setup.idr_period = config.frameIntervalP == 0 ? 1 : config.gopLength;
  setup.b_frames = std::max(config.frameIntervalP - 1, 0);
  setup.lookahead = config.rcParams.enableLookahead != 0 ? config.rcParams.lookaheadDepth : 0;
  setup.qp = quantizer(config.rcParams, setup);
  setup.lossless = init.tuningInfo == NV_ENC_TUNING_INFO_LOSSLESS;
  const NV_ENC_CODEC_CONFIG& own = config.encodeCodecConfig;
  if (codec == Codec::h264) read_h26x(own.h264Config, own.h264Config.h264VUIParameters, setup);
  if (codec == Codec::hevc) read_h26x(own.hevcConfig, own.hevcConfig.hevcVUIParameters, setup);
#if NVENC_AT_LEAST(12, 0)
  if (codec == Codec::av1) read_av1(own.av1Config, setup);
#endif
  return setup;
}

}  // namespace cuvio::doubles::nvenc
