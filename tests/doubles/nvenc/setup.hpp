#pragma once

#include <cstdint>

#include "common/libav.hpp"
#include "nvenc/api.hpp"

namespace cuvio::doubles::nvenc {

/// What a session's parameters mean, in one form for every codec and header version.
struct Setup {
  Codec codec = Codec::h264;
  int width = 0;
  int height = 0;
  AVRational frame_rate{25, 1};
  AVRational sample_aspect{0, 1};
  int bit_depth = 8;
  int input_bit_depth = 8;
  int chroma_format = 1;  ///< 1 is 4:2:0, 2 is 4:2:2 and 3 is 4:4:4.
  bool lossless = false;
  int qp = 0;  ///< On H.264's scale.

  std::uint32_t idr_period = 0;
  int b_frames = 0;
  bool b_references = false;
  int lookahead = 0;
  bool first_headers = true;
  bool repeat_headers = false;

  AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
  AVColorPrimaries primaries = AVCOL_PRI_UNSPECIFIED;
  AVColorTransferCharacteristic transfer = AVCOL_TRC_UNSPECIFIED;
  AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
  AVChromaLocation chroma_location = AVCHROMA_LOC_UNSPECIFIED;

  AVPixelFormat pixel_format() const;
};

Setup interpret(Codec codec, const NV_ENC_INITIALIZE_PARAMS& init, const NV_ENC_CONFIG& config);

}  // namespace cuvio::doubles::nvenc
