#pragma once

// Intra prediction (section 8.3), and the choice among its modes.

#include "h264/kernels/canvas.hpp"
#include "h264/kernels/spectrum.hpp"

namespace cuvio::detail::h264 {

/// Which neighbours of a block exist. The corner does if both of its sides do.
struct Sides {
  bool left;
  bool above;
  bool above_right;
};

CUVIO_WARP_CODE Sides sides_of(const Common& common, const Place& place) {
  return {place.column > 0, place.row > 0, place.row > 0 && place.column + 1 < common.columns};
}

template <int Size>
CUVIO_WARP_CODE Sides block_sides(Sides outer, int block) {
  const int x = block_x(block);
  const int y = block_y(block);
  const int right = x + Size / 4;
  const bool above_right =
      y == 0 ? (right == 4 ? outer.above_right : outer.above) : right < 4 && block_at(right, y - 1) < block;
  return {x > 0 || outer.left, y > 0 || outer.above, above_right};
}

/// Copies the row above a macroblock and the column on its left. What lies outside the picture becomes 0.
CUVIO_WARP_CODE void load_border(const Common& common, const std::uint8_t* picture, const Place& place,
                                 Canvas& canvas) {
  const Sides sides = sides_of(common, place);
  each_lane([&](int lane) {
    const RowPlace left = left_row_place(common, place, lane);
    const int x = 8 * (lane < 4 ? lane : lane % 2) - 8;
    const RowPlace above = row_place(common, place, lane < 4 ? 0 : lane / 2 % 2 + 1, x, -1);
    const bool exists = lane < 8 && sides.above && (x < 0 ? sides.left : x < 16 || sides.above_right);
    const std::uint64_t left_row = sides.left ? read_fresh(picture + left.in_picture) : 0;
    const std::uint64_t above_row = exists ? read_fresh(picture + above.in_picture) : 0;
    write_at(canvas.at + left.in_canvas, left_row);
    if (lane < 8) write_at(canvas.at + above.in_canvas, above_row);
  });
}

/// All values that the modes of one 4x4 or 8x8 block copy: see `edge_taps`.
struct Taps {
  std::uint8_t at[96];
};

template <int Size>
CUVIO_WARP_CODE void fill_taps(const Canvas& canvas, int block, Sides sides, Taps& taps) {
  const std::uint8_t* const corner = canvas.at + Canvas::block(block) - Canvas::pitch - 1;
  const int first = sides.left ? 0 : Size + 1;
  const int last = sides.above ? 3 * Size : Size - 1;
  PerLane<int> edge = per_lane([&](int lane) {
    const int along = lesser(lane, sides.above_right ? 3 * Size : 2 * Size) - Size;
    return int{along < 0 ? corner[-along * Canvas::pitch] : corner[along]};
  });
  const auto beside = [&](int step) {
    return gathered(edge, [&](int lane) { return lesser(greater(lane + step, first), last); });
  };
  const auto smoothed = [&](const PerLane<int>& next) {
    const PerLane<int> previous = beside(-1);
    return per_lane([&](int lane) { return (previous[lane] + 2 * edge[lane] + next[lane] + 2) >> 2; });
  };
  if (Size == 8) edge = smoothed(beside(1));
  const PerLane<int> next = beside(1);
  const PerLane<int> triples = smoothed(next);
  const int sum = sum_over_lanes([&](int lane) {
    return lane >= first && lane <= lesser(last, 2 * Size) && lane != Size ? edge[lane] : 0;
  });
  const int shift = Size / 4 + sides.left + sides.above;
  const int dc = sides.left || sides.above ? (sum + (1 << (shift - 1))) >> shift : 128;
  each_lane([&](int lane) {
    taps.at[edge_taps + lane] = static_cast<std::uint8_t>(lane == dc_tap ? dc : edge[lane]);
    taps.at[pair_taps + lane] = static_cast<std::uint8_t>((edge[lane] + next[lane] + 1) >> 1);
    taps.at[triple_taps + lane] = static_cast<std::uint8_t>(triples[lane]);
  });
}

template <int Size>
CUVIO_WARP_CODE Row directional_row(const Tables& tables, const Taps& taps, int mode, int y) {
  const auto copied = [&](Word indexes) {
    return word_from([&](int at) { return taps.at[pixel_of(indexes, at)]; });
  };
  if (Size == 4) return {copied(read_at<Word>(tables.taps_4x4[mode] + 4 * y)), 0};
  const auto indexes = read_at<Row>(tables.taps_8x8[mode] + 8 * y);
  return {copied(indexes.low), copied(indexes.high)};
}

struct ModeChoice {
  int mode;
  int cost;
};

/// The costs of a block's modes, one in each of the first nine lanes.
template <int Size>
CUVIO_WARP_CODE PerLane<int> directional_costs(const Common& common, const Target& target,
                                               const Canvas& source, const Taps& taps, int block, Sides sides,
                                               int likely) {
  const Tables& tables = *common.tables;
  const Spectrum spectrum = negated_spectrum(per_lane([&](int lane) {
    const std::uint8_t* const row = source.at + Canvas::block(block) + lane % Size * Canvas::pitch;
    return Size == 8 ? read_at<Row>(row) : Row{read_at<Word>(row), read_at<Word>(row)};
  }));
  PerLane<int> costs = in_all_lanes(0);
  const auto collect = [&](const PerLane<int>& parts, int first_mode) {
    const PerLane<int> sums =
        gathered(group_sums<Size>(parts), [&](int lane) { return (lane - first_mode) * Size & 31; });
    costs = per_lane([&](int lane) { return lane >= first_mode ? sums[lane] : costs[lane]; });
  };
  if (Size == 4) {
    const Spectrum error = add_spectrum(per_lane([&](int lane) {
                                          return Row{directional_row<4>(tables, taps, lane / 4, lane % 4).low,
                                                     directional_row<4>(tables, taps, 8, lane % 4).low};
                                        }),
                                        spectrum);
    collect(coding_costs<0, 4>(error, target), 0);
    collect(coding_costs<4, 8>(error, target), 8);
  } else {
    CUVIO_UNROLLED
    for (int first = 0; first < intra_modes; first += 4) {
      const PerLane<Row> rows = per_lane(
          [&](int lane) { return directional_row<8>(tables, taps, lesser(first + lane / 8, 8), lane % 8); });
      collect(coding_costs(add_spectrum(rows, spectrum), target), first);
    }
  }
  const int allowed =
      0x004 | (sides.above ? 0x089 : 0) | (sides.left ? 0x102 : 0) | (sides.above && sides.left ? 0x070 : 0);
  const int unlikely = cost_of_bits(target, common.parameters.unlikely_mode_bits);
  return per_lane([&](int lane) {
    return lane < intra_modes && (allowed >> lane & 1) != 0 ? costs[lane] + (lane == likely ? 0 : unlikely)
                                                            : no_cost;
  });
}

/// The modes of a 16x16 block, by their numbers. Chroma swaps those of `vertical` and `flat`.
enum LargeMode { vertical, horizontal, flat, planar };

/// Four pixels at (x, y) of the prediction of a whole plane of a macroblock, whose side is `Size`.
template <int Size>
CUVIO_WARP_CODE Word large_prediction(const std::uint8_t* origin, int mode, Sides sides, int x, int y) {
  const auto above = [&](int column) { return int{origin[column - Canvas::pitch]}; };
  const auto left = [&](int row) { return int{origin[row * Canvas::pitch - 1]}; };
  if (mode == vertical) return read_at<Word>(origin - Canvas::pitch + x);
  if (mode == horizontal) return repeated(left(y));
  constexpr int half = Size / 2;
  if (mode == planar) {
    int across = 0;
    int down = 0;
    CUVIO_UNROLLED
    for (int step = 1; step <= half; ++step) {
      across += step * (above(half - 1 + step) - above(half - 1 - step));
      down += step * (left(half - 1 + step) - left(half - 1 - step));
    }
    across = ((Size == 16 ? 5 : 34) * across + 32) >> 6;
    down = ((Size == 16 ? 5 : 34) * down + 32) >> 6;
    const int start =
        16 * (above(Size - 1) + left(Size - 1) + 1) + across * (x - half + 1) + down * (y - half + 1);
    return word_from([&](int at) { return clipped((start + across * at) >> 5); });
  }
  // Chroma has a mean for each 4x4 block, and the two off the diagonal prefer the side that they touch.
  constexpr int span = Size == 16 ? 16 : 4;
  const int first_x = x & -span;
  const int first_y = y & -span;
  const bool uses_above = sides.above && !(first_y > first_x && sides.left);
  const bool uses_left = sides.left && !(first_x > first_y && sides.above);
  if (!uses_above && !uses_left) return repeated(128);
  int above_sum = 0;
  int left_sum = 0;
  CUVIO_UNROLLED
  for (int at = 0; at < span; ++at) {
    above_sum += above(first_x + at);
    left_sum += left(first_y + at);
  }
  return repeated(((uses_above ? above_sum : left_sum) + (uses_left ? left_sum : above_sum) + span) /
                  (2 * span));
}

struct LargeChoice {
  int mode;
  int cost;
  PerLane<Row> rows;
};

/// The best prediction of all luma (16) or all chroma (8) from the border in `canvas`.
template <int Size>
CUVIO_WARP_CODE LargeChoice choose_large(const Target& target, const Canvas& canvas,
                                         const PerLane<Row>& source, Sides sides) {
  const Spectrum spectrum = negated_spectrum(source);
  LargeChoice best{flat, no_cost, source};
  CUVIO_UNROLLED
  for (int mode = vertical; mode <= planar; ++mode) {
    if (mode != flat && ((mode != horizontal && !sides.above) || (mode != vertical && !sides.left))) continue;
    const PerLane<Row> rows = per_lane([&](int lane) {
      if (Size == 8)
        return Row{large_prediction<8>(canvas.at + Canvas::chroma(chroma_plane(lane)), mode, sides,
                                       chroma_x(lane), chroma_y(lane)),
                   0};
      const auto word = [&](int x) {
        return large_prediction<16>(canvas.at + Canvas::luma, mode, sides, luma_x(lane) + x, luma_y(lane));
      };
      return Row{word(0), word(4)};
    });
    const int bits = Size == 8 && mode != flat ? 16 : 0;
    const int cost = warp_sum(coding_costs<0, Size / 2>(add_spectrum(rows, spectrum), target)) +
                     cost_of_bits(target, bits);
    if (cost < best.cost) best = {mode, cost, rows};
  }
  return best;
}

/// Says what intra prediction would cost a macroblock of a P or B picture. The neighbours are not
/// reconstructed yet, so it predicts from the source. A block for each macroblock.
CUVIO_WARP_CODE void estimate_intra(const Common& common, const PictureJob& job, int block) {
  CUVIO_SHARED Canvas canvas;
  CUVIO_SHARED Taps taps;
  const Parameters& parameters = common.parameters;
  const Target target = job.targets[block];
  const int inter_cost = job.candidates[block].least_cost;
  const int fixed_cost = cost_of_bits(target, parameters.intra_bits);
  if (inter_cost < cost_of_bits(target, parameters.intra_trial_bits)) return;

  const Place place = place_of(common, block);
  const Sides sides = sides_of(common, place);
  const Pixels source = load_pixels(common, job.source, place);
  canvas.set_luma(source.luma);
  load_border(common, job.source, place, canvas);
  int luma = choose_large<16>(target, canvas, source.luma, sides).cost;
  if (luma > 3 * inter_cost) return;
  int blocks = cost_of_bits(target, parameters.intra_8x8_bits);
  CUVIO_NO_UNROLL
  for (int first = 0; first < 16 && blocks < lesser(luma, inter_cost); first += 4) {
    const Sides own = block_sides<8>(sides, first);
    fill_taps<8>(canvas, first, own, taps);
    blocks += warp_minimum(directional_costs<8>(common, target, canvas, taps, first, own, 2));
  }
  luma = lesser(luma, blocks);
  if (luma >= inter_cost) return;
  const int cost = luma + choose_large<8>(target, canvas, source.chroma, sides).cost;
  once([&] {
    job.candidates[block].intra_cost =
        static_cast<int>(std::int64_t{cost} * parameters.intra_share >> 8) + fixed_cost;
  });
}

}  // namespace cuvio::detail::h264
