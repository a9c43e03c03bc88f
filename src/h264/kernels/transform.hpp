#pragma once

// The integer transforms and their scaling (section 8.5). A block of side N takes N lanes.

#include "h264/kernels/canvas.hpp"

namespace cuvio::detail::h264 {

/// A macroblock while its residual is coded.
struct Workbench {
  Canvas source;
  Canvas picture;                             ///< The prediction, and then the reconstruction.
  alignas(16) int scaled[macroblock_levels];  ///< Coefficients in 64ths of a step, laid out as the levels.
  Levels levels;
  int turned[8 * 8 * 5];  ///< Between the pass along the rows and that down the columns.
};

CUVIO_WARP_CODE void forward_pass(int (&x)[4]) {
  const int outer_sum = x[0] + x[3];
  const int inner_sum = x[1] + x[2];
  const int outer = x[0] - x[3];
  const int inner = x[1] - x[2];
  x[0] = outer_sum + inner_sum;
  x[1] = 2 * outer + inner;
  x[2] = outer_sum - inner_sum;
  x[3] = outer - 2 * inner;
}

/// The inverse pass, run backwards.
CUVIO_WARP_CODE void forward_pass(int (&x)[8]) {
  const int sums[] = {x[0] + x[7], x[1] + x[6], x[2] + x[5], x[3] + x[4]};
  const int gaps[] = {x[0] - x[7], x[1] - x[6], x[2] - x[5], x[3] - x[4]};
  const auto and_half = [](int value) { return value + (value >> 1); };
  const int even[] = {sums[0] + sums[3], sums[1] + sums[2], sums[0] - sums[3], sums[1] - sums[2]};
  const int odd[] = {gaps[1] + gaps[2] + and_half(gaps[0]), gaps[0] - gaps[3] - and_half(gaps[2]),
                     gaps[0] + gaps[3] - and_half(gaps[1]), gaps[1] - gaps[2] + and_half(gaps[3])};
  x[0] = even[0] + even[1];
  x[1] = odd[0] + (odd[3] >> 2);
  x[2] = even[2] + (even[3] >> 1);
  x[3] = odd[1] + (odd[2] >> 2);
  x[4] = even[0] - even[1];
  x[5] = odd[2] - (odd[1] >> 2);
  x[6] = (even[2] >> 1) - even[3];
  x[7] = (odd[0] >> 2) - odd[3];
}

template <int Count>
CUVIO_WARP_CODE int largest(const int (&values)[Count]) {
  int most = 0;
  CUVIO_UNROLLED
  for (const int value : values) most = greater(most, magnitude(value));
  return most;
}

/// Returns the largest value on the way. Each other one is half a sum of two results.
CUVIO_WARP_CODE int inverse_pass(int (&d)[4]) {
  const int before = largest(d);
  const int e[] = {d[0] + d[2], d[0] - d[2], (d[1] >> 1) - d[3], d[1] + (d[3] >> 1)};
  d[0] = e[0] + e[3];
  d[1] = e[1] + e[2];
  d[2] = e[1] - e[2];
  d[3] = e[0] - e[3];
  return greater(before, largest(d));
}

CUVIO_WARP_CODE int inverse_pass(int (&d)[8]) {
  const int before = largest(d);
  const int even[] = {d[0] + d[4], d[0] - d[4], (d[2] >> 1) - d[6], d[2] + (d[6] >> 1)};
  const int odd[] = {d[5] - d[3] - d[7] - (d[7] >> 1), d[1] + d[7] - d[3] - (d[3] >> 1),
                     d[7] - d[1] + d[5] + (d[5] >> 1), d[3] + d[5] + d[1] + (d[1] >> 1)};
  const int sums[] = {even[0] + even[3], even[1] + even[2], even[1] - even[2], even[0] - even[3]};
  const int gaps[] = {odd[3] - (odd[0] >> 2), (odd[1] >> 2) - odd[2], odd[1] + (odd[2] >> 2),
                      odd[0] + (odd[3] >> 2)};
  CUVIO_UNROLLED
  for (int at = 0; at < 4; ++at) {
    d[at] = sums[at] + gaps[at];
    d[7 - at] = sums[at] - gaps[at];
  }
  return greater(greater(before, largest(odd)), largest(d));
}

/// The blocks of side `Size` that one call transforms, from the 4x4 block `first` on.
template <int Size>
struct BlockRun {
  int first;
  int count;

  CUVIO_WARP_CODE bool takes(int lane) const { return lane < count * Size; }
  CUVIO_WARP_CODE int block(int lane) const { return first + lane / Size * (Size == 8 ? 4 : 1); }
  /// One more than a row's length keeps the lanes in different banks.
  static CUVIO_WARP_CODE int turned(int lane, int row, int column) {
    return (lane / Size * Size + row) * (Size + 1) + column;
  }

  static CUVIO_WARP_CODE const Scaling* scaling(const Tables& tables, int qp) {
    return Size == 8 ? tables.scaling_8x8[qp % 6] : tables.scaling_4x4[qp % 6];
  }
};

/// From the source and the prediction to `scaled`.
template <int Size>
CUVIO_WARP_CODE void transform_forward(const Tables& tables, Workbench& bench, BlockRun<Size> run, int qp) {
  each_lane([&](int lane) {
    if (!run.takes(lane)) return;
    const int offset = Canvas::block(run.block(lane)) + lane % Size * Canvas::pitch;
    const auto row_in = [&](const Canvas& canvas) {
      return Size == 8 ? read_at<Row>(canvas.at + offset) : Row{read_at<Word>(canvas.at + offset), 0};
    };
    const Row source = row_in(bench.source);
    const Row prediction = row_in(bench.picture);
    int values[Size];
    CUVIO_UNROLLED
    for (int x = 0; x < Size; ++x) values[x] = pixel_of(source, x) - pixel_of(prediction, x);
    forward_pass(values);
    CUVIO_UNROLLED
    for (int x = 0; x < Size; ++x) bench.turned[run.turned(lane, lane % Size, x)] = values[x];
  });
  const Scaling* const scaling = run.scaling(tables, qp);
  const int shift = (Size == 8 ? 10 : 9) + qp / 6;
  each_lane([&](int lane) {
    if (!run.takes(lane)) return;
    int values[Size];
    CUVIO_UNROLLED
    for (int y = 0; y < Size; ++y) values[y] = bench.turned[run.turned(lane, y, lane % Size)];
    forward_pass(values);
    CUVIO_UNROLLED
    for (int y = 0; y < Size; ++y) {
      const Scaling own = scaling[y * Size + lane % Size];
      bench.scaled[16 * run.block(lane) + own.scan] = (values[y] * own.forward + (1 << (shift - 1))) >> shift;
    }
  });
}

/// Adds the levels' residual to the prediction. With `separate_dc`, each block's first coefficient is taken
/// from `scaled`. False if a value leaves 16 bits, which the standard forbids.
template <int Size>
CUVIO_WARP_CODE bool transform_back(const Tables& tables, Workbench& bench, BlockRun<Size> run, int qp,
                                    bool separate_dc = false) {
  const Scaling* const scaling = run.scaling(tables, qp);
  const int factor = 1 << qp / 6;
  PerLane<int> peak = in_all_lanes(0);
  each_lane([&](int lane) {
    if (!run.takes(lane)) return;
    const int first = 16 * run.block(lane);
    int values[Size];
    CUVIO_UNROLLED
    for (int x = 0; x < Size; ++x) {
      const Scaling own = scaling[lane % Size * Size + x];
      const int value = bench.levels.at[first + own.scan] * own.inverse * factor;
      values[x] = Size == 8 ? (value + 2) >> 2 : value;
    }
    if (separate_dc && lane % Size == 0) values[0] = bench.scaled[first];
    peak[lane] = inverse_pass(values);
    CUVIO_UNROLLED
    for (int x = 0; x < Size; ++x) bench.turned[run.turned(lane, lane % Size, x)] = values[x];
  });
  each_lane([&](int lane) {
    if (!run.takes(lane)) return;
    int values[Size];
    CUVIO_UNROLLED
    for (int y = 0; y < Size; ++y) values[y] = bench.turned[run.turned(lane, y, lane % Size)];
    peak[lane] = greater(peak[lane], inverse_pass(values));
    std::uint8_t* const column = bench.picture.at + Canvas::block(run.block(lane)) + lane % Size;
    CUVIO_UNROLLED
    for (int y = 0; y < Size; ++y) {
      column[y * Canvas::pitch] =
          static_cast<std::uint8_t>(clipped(column[y * Canvas::pitch] + ((values[y] + 32) >> 6)));
    }
  });
  // Decoders add the rounding at different steps.
  return lanes_where([&](int lane) { return peak[lane] > 32700; }) == 0;
}

/// The Hadamard transform of each `Count` lanes, where a lane's number is a block's place in raster order.
/// The results come in the order of their frequencies.
template <int Count>
CUVIO_WARP_CODE PerLane<int> dc_transform(PerLane<int> values) {
  CUVIO_UNROLLED
  for (int mask = 1; mask < Count; mask *= 2) {
    const PerLane<int> other = exchanged(values, mask);
    values = per_lane([&](int lane) {
      return (lane & mask) == 0 ? other[lane] + values[lane] : other[lane] - values[lane];
    });
  }
  if (Count == 4) return values;
  // The butterflies leave frequencies 0, 3, 1 and 2 along each side.
  const auto place = [](int frequency) { return 0x78 >> 2 * frequency & 3; };
  return gathered(values, [&](int lane) { return (lane & 16) + 4 * place(lane / 4 % 4) + place(lane % 4); });
}

}  // namespace cuvio::detail::h264
