#pragma once

// Every difference between the supported ffnvcodec headers, 11.1 to 13.0, is in this file.

#include <optional>

#include "driver/nvenc.hpp"

#define CUVIO_NVENC_AT_LEAST(major, minor) \
  (NVENCAPI_MAJOR_VERSION * 16 + NVENCAPI_MINOR_VERSION >= (major)*16 + (minor))

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

inline constexpr bool nvenc_has_h264_high10 = CUVIO_NVENC_AT_LEAST(13, 0);

/// All that stands for 4:2:2.
struct NvencYuv422 {
  NV_ENC_CAPS capability;
  NV_ENC_BUFFER_FORMAT format;
  NV_ENC_BUFFER_FORMAT deep_format;
  GUID h264_profile;
};

/// Nothing before 13.0.
inline std::optional<NvencYuv422> nvenc_yuv422() {
#if CUVIO_NVENC_AT_LEAST(13, 0)
  return NvencYuv422{NV_ENC_CAPS_SUPPORT_YUV422_ENCODE, NV_ENC_BUFFER_FORMAT_NV16, NV_ENC_BUFFER_FORMAT_P210,
                     NV_ENC_H264_PROFILE_HIGH_422_GUID};
#else
  return std::nullopt;
#endif
}

/// False before 12.1, which cannot be told whether to split frames among the engines.
inline bool set_split_frame([[maybe_unused]] NV_ENC_INITIALIZE_PARAMS& start, [[maybe_unused]] bool on) {
#if CUVIO_NVENC_AT_LEAST(12, 1)
  start.splitEncodeMode = on ? NV_ENC_SPLIT_AUTO_FORCED_MODE : NV_ENC_SPLIT_DISABLE_MODE;
#endif
  return CUVIO_NVENC_AT_LEAST(12, 1);
}

/// Null before 12.0.
inline const GUID* nvenc_av1_guid() {
#if CUVIO_NVENC_AT_LEAST(12, 0)
  return &NV_ENC_CODEC_AV1_GUID;
#else
  return nullptr;
#endif
}

/// The colour fields are integers in 11.1, and enumerations of the same code points since.
template <class Field, class Value>
void set_code_point(Field& field, Value value) {
  field = static_cast<Field>(value);
}

/// Calls `configure` with the AV1 configuration, where the headers have one. It takes `auto&`, so that it is
/// compiled only then.
template <class Configure>
void with_av1_config([[maybe_unused]] NV_ENC_CONFIG& config, [[maybe_unused]] Configure&& configure) {
#if CUVIO_NVENC_AT_LEAST(12, 0)
  config.profileGUID = NV_ENC_AV1_PROFILE_MAIN_GUID;
  config.encodeCodecConfig.av1Config.level = NV_ENC_LEVEL_AV1_AUTOSELECT;  // Here 0 is level 2.0.
  configure(config.encodeCodecConfig.av1Config);
#endif
}

/// For the configuration of any codec, whose input has as many bits as its output.
template <class CodecConfig>
void set_bit_depth(CodecConfig& config, int bits) {
  if constexpr (requires { config.outputBitDepth; }) {  // Since 12.2.
    set_code_point(config.inputBitDepth, bits);
    set_code_point(config.outputBitDepth, bits);
  }
  if constexpr (requires { config.pixelBitDepthMinus8; }) config.pixelBitDepthMinus8 = bits - 8;
  if constexpr (requires { config.inputPixelBitDepthMinus8; }) config.inputPixelBitDepthMinus8 = bits - 8;
}

inline GUID nvenc_h264_profile([[maybe_unused]] int bits) {
#if CUVIO_NVENC_AT_LEAST(13, 0)
  if (bits > 8) return NV_ENC_H264_PROFILE_HIGH_10_GUID;
#endif
  return NV_ENC_H264_PROFILE_HIGH_GUID;
}

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
