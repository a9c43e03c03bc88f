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

}  // namespace cuvio::detail
