#pragma once

#include <optional>
#include <vector>

#include "bitstream/bit_reader.hpp"

namespace cuvio::detail {

inline constexpr int vp9_reference_slots = 8;

/// The start of a VP9 frame's header.
struct Vp9Header {
  bool key = false;
  bool shown = false;
  std::optional<int> repeated_slot = {};  ///< The frame has no data, and shows this reference again.
  unsigned refreshed_slots = 0;           ///< A bit for each reference that it replaces.
};

Vp9Header read_vp9_header(ByteSpan frame);

/// A packet's frames: at least one. A superframe packs hidden frames in front of a shown one.
std::vector<ByteSpan> split_vp9_frames(ByteSpan packet);

/// A wider frame has several tiles.
inline constexpr unsigned vp9_max_tile_width = 4096;

/// A key frame in 4:2:0 with one tile, all of whose samples have half of the full value.
std::vector<std::uint8_t> grey_vp9_frame(unsigned width, unsigned height, int bits);

}  // namespace cuvio::detail
