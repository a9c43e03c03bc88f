#pragma once

// The stages that fill whole planes: taking a frame in, halving it, and the samples between its pixels.

#include "h264/kernels/pixels.hpp"

namespace cuvio::detail::h264 {

/// Eight samples that are `Step` bytes apart, from column `x` of a line of `width` samples.
template <int Step>
CUVIO_WARP_CODE Row frame_row(const std::uint8_t* line, int first_byte, int x, int width) {
  const std::uint8_t* const start = line + Step * greater(x, 0);
  if (x < 0 || x + 8 > width || reinterpret_cast<std::uintptr_t>(start) % 8 != 0) {
    return row_from([&](int at) { return line[Step * clamped(x + at, 0, width - 1) + first_byte]; });
  }
  const auto first = kernels::load<Row>(start);
  if (Step == 1) return first;
  const auto second = kernels::load<Row>(start + 8);
  const auto pack = [&](Row pairs) {
    const Row shifted{pairs.low >> 8 * first_byte, pairs.high >> 8 * first_byte};
    return word_from([&](int at) { return pixel_of(shifted, 2 * at); });
  };
  return {pack(first), pack(second)};
}

/// A block for each tile of luma, and then of chroma.
CUVIO_WARP_CODE void import_frame(const Common& common, const ImportJob& job, int block) {
  if (block < common.luma.tiles) {
    return each_row_of_tile(common.luma, block, [&](int x, int y) {
      const std::uint8_t* const line = job.luma + clamped(y, 0, job.height - 1) * job.luma_pitch;
      kernels::store(job.picture + offset_of(common.luma, x, y), frame_row<1>(line, 0, x, job.width));
    });
  }
  each_row_of_tile(common.chroma, block - common.luma.tiles, [&](int x, int y) {
    const std::uint8_t* const line = job.chroma + clamped(y, 0, job.height / 2 - 1) * job.chroma_pitch;
    for (int plane = 0; plane < 2; ++plane) {
      kernels::store(job.picture + offset_of(common.chroma, x, y, plane),
                     frame_row<2>(line, plane, x, job.width / 2));
    }
  });
}

/// A block for each tile of the level.
CUVIO_WARP_CODE void reduce(const Common& common, const ReduceJob& job, int block) {
  const PlaneLayout& larger = job.level == 0 ? common.luma : common.reduced[job.level - 1];
  const PlaneLayout& layout = common.reduced[job.level];
  each_row_of_tile(layout, block, [&](int x, int y) {
    const auto halved = [&](int column) {
      const Row upper = row_or_edge(job.picture, larger, column, 2 * y);
      const Row lower = row_or_edge(job.picture, larger, column, 2 * y + 1);
      return word_from([&](int at) {
        const Word pair = at % 2 == 0 ? 0x0101 : 0x01010000;
        return byte_products(at < 2 ? upper.low : upper.high, pair,
                             byte_products(at < 2 ? lower.low : lower.high, pair, 2)) >>
               2;
      });
    };
    kernels::store(job.picture + offset_of(layout, x, y), Row{halved(2 * x), halved(2 * x + 8)});
  });
}

/// Section 8.4.2.2.1, for the row at (x, y).
CUVIO_WARP_CODE void interpolate_row(const Common& common, const InterpolateJob& job, int x, int y) {
  constexpr Word first_taps = 0x1414fb01;  // 1, -5, 20, 20
  constexpr Word last_taps = 0x000001fb;   // -5, 1
  const auto store = [&](int plane, Row row) {
    kernels::store(job.reference + offset_of(common.luma, x, y, plane), row);
  };
  int below[8] = {};
  int both[8] = {};
  CUVIO_UNROLLED
  for (int line = -2; line <= 3; ++line) {
    const int tap = line == 0 || line == 1 ? 20 : line == -1 || line == 2 ? -5 : 1;
    const Row own = row_or_edge(job.source, common.luma, x, y + line);
    const Word words[] = {row_or_edge(job.source, common.luma, x - 8, y + line).high, own.low, own.high,
                          row_or_edge(job.source, common.luma, x + 8, y + line).low, 0};
    const auto four_from = [&](int at) {
      return word_within(words[(at + 4) / 4], words[(at + 4) / 4 + 1], (at + 4) % 4 * 8);
    };
    int beside[8];
    CUVIO_UNROLLED
    for (int at = 0; at < 8; ++at) {
      beside[at] =
          filtered_bytes(four_from(at + 2), last_taps, filtered_bytes(four_from(at - 2), first_taps, 0));
      both[at] += tap * beside[at];
      below[at] = filtered_bytes(at < 4 ? own.low : own.high, static_cast<Word>(tap & 255) << (at % 4 * 8),
                                 below[at]);
    }
    if (line != 0) continue;
    const bool inside = x >= 0 && x < common.luma.width && y >= 0 && y < common.luma.height;
    if (!inside || job.source != job.reference) store(0, own);
    store(1, row_from([&](int at) { return clipped((beside[at] + 16) >> 5); }));
  }
  store(2, row_from([&](int at) { return clipped((below[at] + 16) >> 5); }));
  store(3, row_from([&](int at) { return clipped((both[at] + 512) >> 10); }));
}

/// Makes a picture a reference. A block for each tile of luma, and then of chroma.
CUVIO_WARP_CODE void interpolate(const Common& common, const InterpolateJob& job, int block) {
  if (block < common.luma.tiles) {
    return each_row_of_tile(common.luma, block, [&](int x, int y) { interpolate_row(common, job, x, y); });
  }
  each_row_of_tile(common.chroma, block - common.luma.tiles, [&](int x, int y) {
    const bool inside = x >= 0 && x < common.chroma.width && y >= 0 && y < common.chroma.height;
    if (inside && job.source == job.reference) return;
    for (int plane = 0; plane < 2; ++plane) {
      kernels::store(job.reference + offset_of(common.chroma, x, y, plane),
                     row_or_edge(job.source, common.chroma, x, y, plane));
    }
  });
}

}  // namespace cuvio::detail::h264
