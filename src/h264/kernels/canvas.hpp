#pragma once

// A macroblock in shared memory, with room for the pixels above it and on its left.

#include "h264/kernels/pixels.hpp"

namespace cuvio::detail::h264 {

struct alignas(8) Canvas {
  static constexpr int pitch = 40;
  static constexpr int luma = 4 * pitch + 8;  ///< The offset of its first pixel.

  static CUVIO_WARP_CODE int chroma(int plane) { return 24 * pitch + 8 + 16 * plane; }

  /// The offset of a 4x4 block, by its number.
  static CUVIO_WARP_CODE int block(int number) {
    const int quadrant = number >> 2;
    const int start =
        quadrant < 4 ? luma + (quadrant & 1) * 8 + (quadrant & 2) * 4 * pitch : chroma(quadrant & 1);
    return start + (number & 1) * 4 + (number & 2) * 2 * pitch;
  }

  static CUVIO_WARP_CODE int luma_of(int lane) { return luma + luma_y(lane) * pitch + luma_x(lane); }
  static CUVIO_WARP_CODE int chroma_of(int lane) {
    return chroma(chroma_plane(lane)) + chroma_y(lane) * pitch + chroma_x(lane);
  }

  CUVIO_WARP_CODE PerLane<Row> luma_rows() const {
    return per_lane([&](int lane) { return read_at<Row>(at + luma_of(lane)); });
  }
  CUVIO_WARP_CODE PerLane<Row> chroma_rows() const {
    return per_lane([&](int lane) { return Row{read_at<Word>(at + chroma_of(lane)), 0}; });
  }
  CUVIO_WARP_CODE Pixels pixels() const { return {luma_rows(), chroma_rows()}; }

  CUVIO_WARP_CODE void set_luma(const PerLane<Row>& rows) {
    each_lane([&](int lane) { write_at(at + luma_of(lane), rows[lane]); });
  }
  CUVIO_WARP_CODE void set_chroma(const PerLane<Row>& rows) {
    each_lane([&](int lane) { write_at(at + chroma_of(lane), rows[lane].low); });
  }
  CUVIO_WARP_CODE void set(const Pixels& pixels) {
    set_luma(pixels.luma);
    set_chroma(pixels.chroma);
  }

  std::uint8_t at[32 * pitch];
};

/// Where a row of 8 pixels is, in a canvas and in a picture.
struct RowPlace {
  int in_canvas;
  int in_picture;
};

/// `plane` is 0 for luma, and `x` and `y` count from the macroblock's corner.
CUVIO_WARP_CODE RowPlace row_place(const Common& common, const Place& place, int plane, int x, int y) {
  if (plane == 0)
    return {Canvas::luma + y * Canvas::pitch + x,
            offset_of(common.luma, 16 * place.column + x, 16 * place.row + y)};
  return {Canvas::chroma(plane - 1) + y * Canvas::pitch + x,
          offset_of(common.chroma, 8 * place.column + x, 8 * place.row + y, plane - 1)};
}

/// A macroblock has 32 lines: 16 of luma, and 8 of each chroma plane.
CUVIO_WARP_CODE int plane_of_line(int lane) { return lane < 16 ? 0 : lane / 8 - 1; }
CUVIO_WARP_CODE int line_in_plane(int lane) { return lane < 16 ? lane : lane % 8; }

CUVIO_WARP_CODE RowPlace left_row_place(const Common& common, const Place& place, int lane) {
  return row_place(common, place, plane_of_line(lane), -8, line_in_plane(lane));
}

/// The number of the luma block in column `x` and row `y`.
CUVIO_WARP_CODE int block_at(int x, int y) { return (x & 1) | (y & 1) << 1 | (x & 2) << 1 | (y & 2) << 2; }
CUVIO_WARP_CODE int block_x(int number) { return (number & 1) | (number >> 1 & 2); }
CUVIO_WARP_CODE int block_y(int number) { return (number >> 1 & 1) | (number >> 2 & 2); }

}  // namespace cuvio::detail::h264
