#pragma once

#include "encode/nvenc/session.hpp"
#include "encode/settings.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {

/// How NVENC is to do a job.
struct NvencConfig {
  Codec codec;
  EncoderCapability capability;
  int engines;
  PixelFormat input_format;
  NV_ENC_BUFFER_FORMAT buffer_format;
  VideoDescription video;  ///< As it is coded.

  NV_ENC_CONFIG coding;
  NV_ENC_INITIALIZE_PARAMS start;  ///< Without `encodeConfig`, which would dangle in a copy.

  /// The most frames by which decoding runs ahead of display.
  int reorder_delay() const noexcept;

  /// How many frames NVENC is given before the first one's packet is waited for.
  int frames_in_flight() const noexcept;
};

/// Checks the settings against the card's limits, and lays them over its preset.
/// Throws ErrorCode::unsupported, naming the option and the limit.
NvencConfig configure_nvenc(const NvencSession& session, const EncodeSettings& settings, Codec codec);

void apply_rates(const Rates& rates, NV_ENC_RC_PARAMS& control);

}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail
