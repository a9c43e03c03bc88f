#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace cuvio::doubles::nvcuvid {

/// What the parser needs of an AV1 sequence header, and libavcodec does not tell.
struct Av1Sequence {
  unsigned max_width = 0;
  unsigned max_height = 0;
  bool film_grain = false;
};

/// From the first sequence header among a packet's OBUs. One with timing information is not understood.
std::optional<Av1Sequence> find_av1_sequence(std::span<const std::uint8_t> packet);

}  // namespace cuvio::doubles::nvcuvid
