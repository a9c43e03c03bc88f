#pragma once

// Reading planes that are stored in strips, and arithmetic on four pixels at once.

#include "h264/jobs.hpp"
#include "h264/kernels/teamwork.hpp"

namespace cuvio::detail::h264 {

/// Eight pixels, the leftmost in the lowest byte.
struct alignas(8) Row {
  Word low;
  Word high;
};

CUVIO_WARP_CODE Row row_of(std::uint64_t bytes) {
  return {static_cast<Word>(bytes), static_cast<Word>(bytes >> 32)};
}
CUVIO_WARP_CODE int pixel_of(Word word, int index) { return static_cast<int>(kernels::byte_of(word, index)); }
CUVIO_WARP_CODE int pixel_of(Row row, int index) {
  return pixel_of(index < 4 ? row.low : row.high, index % 4);
}
CUVIO_WARP_CODE Word repeated(int pixel) { return 0x01010101U * pixel; }
CUVIO_WARP_CODE int clipped(int value) { return clamped(value, 0, 255); }

/// `pixel` gives each of four values from 0 to 255.
template <class Pixel>
CUVIO_WARP_CODE Word word_from(Pixel pixel) {
  Word word = 0;
  CUVIO_UNROLLED
  for (int index = 0; index < 4; ++index) word |= static_cast<Word>(pixel(index)) << (8 * index);
  return word;
}

template <class Pixel>
CUVIO_WARP_CODE Row row_from(Pixel pixel) {
  return {word_from(pixel), word_from([&](int index) { return pixel(index + 4); })};
}

/// Rounded up, as the standard's means are.
CUVIO_WARP_CODE Word mean_of(Word a, Word b) { return (a | b) - ((a ^ b) >> 1 & 0x7f7f7f7f); }

CUVIO_WARP_CODE Word even_pixels(Word word) { return word & 0x00ff00ff; }
CUVIO_WARP_CODE Word odd_pixels(Word word) { return word >> 8 & 0x00ff00ff; }

/// Joins two pairs of sums in 64ths.
CUVIO_WARP_CODE Word from_64ths(Word even, Word odd) {
  return ((even + 0x00200020) >> 6 & 0x00ff00ff) | ((odd + 0x00200020) << 2 & 0xff00ff00);
}

/// `share` is that of `b`, in 64ths.
CUVIO_WARP_CODE Word blended(Word a, Word b, int share) {
  return from_64ths(even_pixels(a) * (64 - share) + even_pixels(b) * share,
                    odd_pixels(a) * (64 - share) + odd_pixels(b) * share);
}

CUVIO_WARP_CODE Row blended(Row a, Row b, int share) {
  return {blended(a.low, b.low, share), blended(a.high, b.high, share)};
}

CUVIO_WARP_CODE Word weighted(Word word, Weight weight) {
  return word_from(
      [&](int at) { return clipped(((pixel_of(word, at) * weight.scale + 32) >> 6) + weight.offset); });
}

CUVIO_WARP_CODE Row weighted(Row row, Weight weight) {
  return {weighted(row.low, weight), weighted(row.high, weight)};
}

/// The same, and quicker where there is no fade.
CUVIO_WARP_CODE Row faded(Row row, Weight weight) {
  return weight.scale == 64 && weight.offset == 0 ? row : weighted(row, weight);
}

CUVIO_WARP_CODE int sum_of(Row row) {
  return static_cast<int>(byte_products(row.high, repeated(1), byte_products(row.low, repeated(1), 0)));
}

CUVIO_WARP_CODE int product_of(Row a, Row b) {
  return static_cast<int>(byte_products(a.high, b.high, byte_products(a.low, b.low, 0)));
}

CUVIO_WARP_CODE int squared_error(Row a, Row b) {
  return product_of(a, a) + product_of(b, b) - 2 * product_of(a, b);
}

/// The offset of a pixel in a picture. Cr, and the planes between luma pixels, are `plane` planes further.
CUVIO_WARP_CODE int offset_of(const PlaneLayout& layout, int x, int y, int plane = 0) {
  return layout.origin + plane * layout.bytes + (x >> 3) * layout.strip + y * 8 + (x & 7);
}

/// The twelve pixels from the multiple of 4 at or before `x`.
struct Window {
  Word words[3];
  int skip;  ///< Bits before pixel x.

  CUVIO_WARP_CODE Row row(int shift = 0) const {
    return {word_within(words[0], words[1], skip + 8 * shift),
            word_within(words[1], words[2], skip + 8 * shift)};
  }
};

CUVIO_WARP_CODE Window window_at(const std::uint8_t* picture, const PlaneLayout& layout, int x, int y,
                                 int plane = 0) {
  const std::uint8_t* const address = picture + offset_of(layout, x & ~7, y, plane);
  const auto first = kernels::load<Row>(address);
  const auto second = kernels::load<Row>(address + layout.strip);
  const bool late = (x & 4) != 0;
  return {{late ? first.high : first.low, late ? second.low : first.high, late ? second.high : second.low},
          8 * (x & 3)};
}

/// Section 8.4.2.2.2: a row at a place given in eighths of a pixel, anywhere in or outside the plane.
CUVIO_WARP_CODE Row bilinear_row(const std::uint8_t* picture, const PlaneLayout& layout, int x, int y,
                                 int plane = 0) {
  const int column = clamped(x >> 3, -16, layout.width);
  const int line = clamped(y >> 3, -1, layout.height);
  const Window upper = window_at(picture, layout, column, line, plane);
  const Window lower = window_at(picture, layout, column, line + 1, plane);
  const int right = x & 7;
  const int down = y & 7;
  const auto mix = [&](Word a, Word b, Word c, Word d) {
    const auto sum = [&](auto half) {
      return half(a) * ((8 - right) * (8 - down)) + half(b) * (right * (8 - down)) +
             half(c) * ((8 - right) * down) + half(d) * (right * down);
    };
    return from_64ths(sum([](Word word) { return even_pixels(word); }),
                      sum([](Word word) { return odd_pixels(word); }));
  };
  return {mix(upper.row().low, upper.row(1).low, lower.row().low, lower.row(1).low),
          mix(upper.row().high, upper.row(1).high, lower.row().high, lower.row(1).high)};
}

/// The row at `x`, a multiple of 8, of a plane whose margin has not been filled.
CUVIO_WARP_CODE Row row_or_edge(const std::uint8_t* picture, const PlaneLayout& layout, int x, int y,
                                int plane = 0) {
  const auto row = kernels::load<Row>(
      picture + offset_of(layout, clamped(x, 0, layout.width - 8), clamped(y, 0, layout.height - 1), plane));
  if (x >= 0 && x < layout.width) return row;
  const Word edge = repeated(x < 0 ? pixel_of(row, 0) : pixel_of(row, 7));
  return {edge, edge};
}

/// Calls `work` with the place of each row of 8 pixels in a tile of the plane and its margin.
template <class Work>
CUVIO_WARP_CODE void each_row_of_tile(const PlaneLayout& layout, int tile, Work work) {
  each_lane([&](int lane) {
    const int x = tile % layout.tile_columns * tile_size + lane / 8 * 8 - margin_x;
    const int top = tile / layout.tile_columns * tile_size + lane % 8 - margin_y;
    if (x >= layout.width + margin_x) return;
    CUVIO_NO_UNROLL
    for (int y = top; y < lesser(top + tile_size, layout.height + margin_y); y += 8) work(x, y);
  });
}

// Within a macroblock, lane 8q + r holds row r of luma quadrant q. It also holds four pixels of that
// quadrant's chroma: row r % 4 of plane r / 4.
CUVIO_WARP_CODE int luma_x(int lane) { return lane & 8; }
CUVIO_WARP_CODE int luma_y(int lane) { return (lane >> 1 & 8) | (lane & 7); }
CUVIO_WARP_CODE int chroma_x(int lane) { return lane >> 1 & 4; }
CUVIO_WARP_CODE int chroma_y(int lane) { return (lane >> 2 & 4) | (lane & 3); }
CUVIO_WARP_CODE int chroma_plane(int lane) { return lane >> 2 & 1; }

/// Where a macroblock is.
struct Place {
  int column;
  int row;
  int index;

  CUVIO_WARP_CODE int luma_offset(const Common& common, int lane) const {
    return offset_of(common.luma, 16 * column + luma_x(lane), 16 * row + luma_y(lane));
  }
  CUVIO_WARP_CODE int chroma_offset(const Common& common, int lane) const {
    return offset_of(common.chroma, 8 * column + chroma_x(lane), 8 * row + chroma_y(lane),
                     chroma_plane(lane));
  }
};

CUVIO_WARP_CODE Place place_of(const Common& common, int index) {
  return {index % common.columns, index / common.columns, index};
}

CUVIO_WARP_CODE Place place_at(const Common& common, int column, int row) {
  return {column, row, row * common.columns + column};
}

/// The index of a macroblock that is `dx` and `dy` away, or of the nearest one in the picture.
CUVIO_WARP_CODE int index_near(const Common& common, const Place& place, int dx, int dy) {
  return clamped(place.row + dy, 0, common.rows - 1) * common.columns +
         clamped(place.column + dx, 0, common.columns - 1);
}

/// A macroblock's pixels, spread over a warp.
struct Pixels {
  PerLane<Row> luma;
  PerLane<Row> chroma;  ///< In the low word; the high one is 0.
};

CUVIO_WARP_CODE Pixels load_pixels(const Common& common, const std::uint8_t* picture, const Place& place) {
  return {per_lane([&](int lane) { return kernels::load<Row>(picture + place.luma_offset(common, lane)); }),
          per_lane([&](int lane) {
            return Row{kernels::load<Word>(picture + place.chroma_offset(common, lane)), 0};
          })};
}

CUVIO_WARP_CODE void store_pixels(const Common& common, std::uint8_t* picture, const Place& place,
                                  const Pixels& pixels) {
  each_lane([&](int lane) {
    kernels::store(picture + place.luma_offset(common, lane), pixels.luma[lane]);
    kernels::store(picture + place.chroma_offset(common, lane), pixels.chroma[lane].low);
  });
}

}  // namespace cuvio::detail::h264
