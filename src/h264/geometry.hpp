#pragma once

#include <cstddef>

#include "h264/jobs.hpp"

namespace cuvio::detail::h264 {

/// Where the planes of a picture of that size lie. `tables` and `vertical_range` are left to the caller.
Common lay_out(int width, int height, const Parameters& parameters);

inline int macroblocks(const Common& common) { return common.columns * common.rows; }

/// The number of 8x8 blocks in a plane.
inline int blocks_in(const PlaneLayout& layout) { return layout.width / 8 * (layout.height / 8); }

// The sizes of a picture's planes: alone, with the reduced ones, and with those between the pixels.
std::size_t plain_bytes(const Common& common);
std::size_t source_bytes(const Common& common);
std::size_t reference_bytes(const Common& common);

}  // namespace cuvio::detail::h264
