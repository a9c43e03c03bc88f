#pragma once

// What the kernels look up. It is built once on the host, and copied to each GPU.

#include <cstdint>

#include "h264/standard.hpp"

namespace cuvio::detail::h264 {

/// The kinds of residual block, numbered as ctxBlockCat.
enum Category { luma_dc, luma_ac, luma_4x4, chroma_dc, chroma_ac, luma_8x8, categories };

/// The first context of each syntax element of a residual block.
struct BlockContexts {
  std::uint16_t coded;
  std::uint16_t significant;
  std::uint16_t last;
  std::uint16_t level;
};

/// What the flags of one place in a block's scan cost, in sixteenths of a bit.
struct alignas(4) PlaceCosts {
  std::uint8_t zero;
  std::uint8_t inner;  ///< A level that others follow.
  std::uint8_t last;
};

struct alignas(2) BinCosts {
  std::uint8_t zero;
  std::uint8_t one;
};

struct BlockCosts {
  PlaceCosts places[64];  ///< An AC block starts at 1.
  BinCosts level[10];
  BinCosts coded;
};

/// How the coefficient at one place of a transform becomes a level, and back.
struct alignas(4) Scaling {
  std::uint16_t forward;
  std::uint8_t inverse;
  std::uint8_t scan;  ///< Its place in the zig-zag scan.
};

/// Where the values that a directional intra mode copies lie in one array: the edge, its means of two, and
/// its weighted means of three.
inline constexpr int edge_taps = 0;
inline constexpr int dc_tap = 31;
inline constexpr int pair_taps = 32;
inline constexpr int triple_taps = 64;
inline constexpr int intra_modes = 9;

struct Tables {
  Scaling scaling_4x4[6][16];  ///< By QP % 6, then row by row.
  Scaling scaling_8x8[6][64];
  alignas(8) std::uint8_t taps_4x4[intra_modes][16];
  alignas(8) std::uint8_t taps_8x8[intra_modes][64];

  std::uint8_t alpha[52];
  std::uint8_t beta[52];
  std::uint8_t clipping[52][3];
  std::uint8_t chroma_qp[52];

  BlockContexts block_contexts[categories];
  std::uint8_t significant_8x8[63];
  std::uint8_t last_8x8[63];

  // A context's state is 2 * pStateIdx + valMPS.
  std::uint8_t first_state[4][52][standard::contexts];  ///< For I slices and each cabac_init_idc, by QP.
  std::uint8_t next_state[128][256];  ///< After up to 7 bins: the first is lowest, and a 1 follows the last.
  std::uint32_t lps_ranges[64];       ///< A byte for each quarter of the range.

  BlockCosts costs[4][52][categories];  ///< At the first states.
};

const Tables& host_tables();

}  // namespace cuvio::detail::h264
