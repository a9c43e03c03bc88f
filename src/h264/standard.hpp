#pragma once

// The normative numbers of ITU-T H.264, under the numbers of their tables.

#include <cstdint>

namespace cuvio::detail::h264::standard {

inline constexpr int contexts = 460;

/// Tables 9-12 to 9-33: m and n of each context, for I slices and then for each cabac_init_idc.
extern const std::int8_t context_start[4][contexts][2];

extern const std::uint8_t lps_range[64][4];     ///< Table 9-44.
extern const std::uint8_t state_after_lps[64];  ///< Table 9-45.
extern const std::uint8_t significant_8x8[63];  ///< Table 9-43, by place in the scan.
extern const std::uint8_t last_8x8[63];         ///< Table 9-43.
extern const std::uint8_t alpha[52];            ///< Table 8-16.
extern const std::uint8_t beta[52];             ///< Table 8-16.
extern const std::uint8_t clipping[52][3];      ///< Table 8-17, for strengths 1 to 3.
extern const std::uint8_t chroma_qp[52];        ///< Table 8-15.
extern const std::uint8_t scale_4x4[6][3];      ///< Section 8.5.9.
extern const std::uint8_t scale_8x8[6][6];      ///< Section 8.5.9.

/// A row of table A-1.
struct Level {
  int number;  ///< level_idc
  int macroblocks_per_second;
  int frame_macroblocks;
  int stored_macroblocks;
  int bitrate;  ///< In units of 1,250 bits a second for High profile.
  int buffer;   ///< In units of 1,250 bits.
  int vertical_range;
};

extern const Level levels[19];

}  // namespace cuvio::detail::h264::standard
