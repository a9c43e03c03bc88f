#pragma once

// The fused kernel again, for 8-bit NV12, with both filters as products of banded matrices on the tensor
// cores. A warp makes a patch of 16x16 outputs. The source goes from memory straight into its registers, and
// the first product's layout there is the one that the second takes, so shared memory holds only the weights.
// Weights and the first product are float16, which costs up to a third of an 8-bit code.
//
// Any order of a matrix's rows or columns does as long as the weights follow it. The one used here gives each
// lane 16 neighbouring bytes of the source, and four neighbouring outputs.

#include "kernels/filter.hpp"
#include "kernels/finish.hpp"
#include "kernels/warp.hpp"

namespace cuvio::detail::kernels {

/// Which of a patch's 16 lines is row g (`half` 0) or row g + 8 (`half` 1) of a lane's matrix.
CUVIO_KERNEL_CODE int line_of(int lane, int half) { return lane / 8 * 4 + 2 * half + lane / 4 % 2; }

/// Where the weight of `line` for source pixel `pixel` is among a patch's matrices, in float16s. A lane loads
/// 1 << `run_shift` neighbouring pixels.
CUVIO_KERNEL_CODE int weight_index(int line, int pixel, int run_shift) {
  const int matrix = (pixel >> (run_shift + 2) << (run_shift - 2)) + ((pixel & ((1 << run_shift) - 1)) >> 2);
  const int lane = (line / 4 * 2 + line % 2) * 4 + (pixel >> run_shift & 3);
  return (matrix * warp_lanes + lane) * 8 + (pixel & 2) * 2 + (line & 2) + (pixel & 1);
}

/// The weights of one column or row of the tile, which starts at output `first`.
CUVIO_KERNEL_CODE void weigh_line(const Block& block, const Axis& axis, const MatrixAxis& layout, int first,
                                  int line, int picture_start, int picture_end, float total) {
  const auto window_at = [&](int index) {
    return window_of(axis, clamped(first + index, picture_start, picture_end - 1));
  };
  const int patch = line / patch_side;
  const int one_end = window_at(patch * patch_side).start;
  const int other_end = window_at(patch * patch_side + patch_side - 1).start;
  const int start = lesser(one_end, other_end) & -layout.alignment;
  if (line % patch_side == 0) {
    shared<Span>(block, layout.spans_at)[patch] = {start, greater(one_end, other_end) + axis.taps - start};
  }
  const Window window = window_at(line);
  float sum = 0;
  for_each_weight(axis, window, [&](int, float weight) { sum += weight; });
  const float scale = quotient(total, sum);
  const int run_shift = layout.run_shift;
  auto* const weights = shared<std::uint16_t>(block, layout.weights_at) + patch * layout.matrices * 256;
  float carried = 0;  // Each weight's rounding error goes to the next, so that flat areas keep their value.
  for_each_weight(axis, window, [&](int tap, float weight) {
    carried += weight * scale;
    const std::uint16_t bits = half_of(carried);
    carried -= float_of_half(bits);
    weights[weight_index(line % patch_side, window.start - start + tap, run_shift)] = bits;
  });
}

/// 16 bytes of each of a lane's two source rows.
struct RowBytes {
  Bytes16 of[2];
};

/// Adds 16 rows of 64 bytes to the first product of each channel.
template <int channels>
CUVIO_KERNEL_CODE void filter_rows(const PerLane<RowBytes>& bytes, const HalfMatrix* weights,
                                   PerLane<FloatMatrix>* sums) {
  CUVIO_UNROLL
  for (int matrix = 0; matrix < 4 / channels; ++matrix) {
    PerLane<HalfMatrix> across;
    for_each_lane([&](int lane) { across[lane] = weights[matrix * warp_lanes + lane]; });
    CUVIO_UNROLL
    for (int channel = 0; channel < channels; ++channel) {
      PerLane<HalfMatrix> samples;
      for_each_lane([&](int lane) {
        CUVIO_UNROLL
        for (int part = 0; part < 4; ++part) {
          const int byte = (matrix * 4 + part / 2 * 2) * channels + channel;
          samples[lane].at[part] =
              pair_of_bytes(bytes[lane].of[part % 2].at[byte / 4], byte % 4, byte % 4 + channels);
        }
      });
      multiply_add(across, samples, sums[channel]);
    }
  }
}

/// Adds 16 filtered rows to the patch, whose matrix rows are the output's rows.
CUVIO_KERNEL_CODE void filter_columns(const PerLane<FloatMatrix>& rows, const HalfMatrix* weights,
                                      bool transposed, PerLane<FloatMatrix>& patch) {
  PerLane<HalfMatrix> down;
  PerLane<HalfMatrix> samples;
  for_each_lane([&](int lane) {
    down[lane] = weights[lane];
    CUVIO_UNROLL
    for (int part = 0; part < 4; ++part) {
      const float* const pair = rows[lane].rows[part % 2].at + part / 2 * 2;
      samples[lane].at[part] = pair_of_halves(pair[0], pair[1]);
    }
  });
  if (transposed) return multiply_add(samples, down, patch);
  multiply_add(down, samples, patch);
}

/// Resamples each channel of plane `index` for the tile's patch at `column` and `row`.
template <int channels>
CUVIO_KERNEL_CODE void filter_plane(const Block& block, const MatrixJob& job, int index, int column, int row,
                                    PerLane<FloatMatrix>* patches) {
  const MatrixAxis& x = job.axes[index][0];
  const MatrixAxis& y = job.axes[index][1];
  const Span columns = shared<Span>(block, x.spans_at)[column];
  const Span rows = shared<Span>(block, y.spans_at)[row];
  const HalfMatrix* const across = shared<HalfMatrix>(block, x.weights_at) + column * x.matrices * warp_lanes;
  const HalfMatrix* down = shared<HalfMatrix>(block, y.weights_at) + row * y.matrices * warp_lanes;
  const std::uint8_t* const origin =
      advanced(job.planes[index].data, rows.start, job.planes[index].pitch) + columns.start * channels;
  const int pitch = job.planes[index].pitch;
  const int width = columns.count * channels;
  const bool transposed = job.transposed != 0;

  // What lies beyond the spans has no weight, and is not read.
  const auto fetch = [&](int left, int top, PerLane<RowBytes>& bytes) {
    for_each_lane([&](int lane) {
      const int offset = left + lane % 4 * 16;
      CUVIO_UNROLL
      for (int half = 0; half < 2; ++half) {
        const int line = top + line_of(lane, half);
        if (offset < width && line < rows.count)
          bytes[lane].of[half] = load<Bytes16>(advanced(origin, line, pitch) + offset);
      }
    });
  };
  PerLane<RowBytes> next{};
  fetch(0, 0, next);
  CUVIO_NO_UNROLL
  for (int top = 0; top < rows.count; top += patch_side, down += warp_lanes) {
    PerLane<FloatMatrix> sums[channels] = {};
    CUVIO_NO_UNROLL
    for (int left = 0; left < width; left += 64) {
      const PerLane<RowBytes> bytes = next;
      const bool ends_rows = left + 64 >= width;
      fetch(ends_rows ? 0 : left + 64, ends_rows ? top + patch_side : top, next);
      filter_rows<channels>(bytes, across + left / (patch_side * channels) * warp_lanes, sums);
    }
    CUVIO_UNROLL
    for (int channel = 0; channel < channels; ++channel)
      filter_columns(sums[channel], down, transposed, patches[channel]);
  }
}

CUVIO_KERNEL_CODE void make_patch(const Block& block, const MatrixJob& job, int column, int row, int x,
                                  int y) {
  PerLane<FloatMatrix> patches[3] = {};
  if (job.planes[0].channels == 1) filter_plane<1>(block, job, 0, column, row, patches);
  if (job.input_count > 1) filter_plane<2>(block, job, job.plane_count - 1, column, row, patches + 1);
  const bool is_plain = is_plain_area(job, x, y, patch_side, patch_side);
  const bool transposed = job.transposed != 0;
  const bool has_luma = job.input_count != 2;
  for_each_lane([&](int lane) {
    CUVIO_UNROLL
    for (int half = 0; half < 2; ++half) {
      const int along = lane % 4 * 4;
      const int line = line_of(lane, half);
      const Run run{x + (transposed ? line : along), y + (transposed ? along : line), !transposed};
      if (run.x >= job.width || run.y >= job.height) continue;
      const auto values = [&](int component) { return patches[component][lane].rows[half]; };
      finish(job, run, is_plain,
             {{has_luma ? values(0) : values(1), has_luma ? values(1) : values(2), values(2), {}}});
    }
  });
}

CUVIO_KERNEL_CODE void run_block(const Block& block, const MatrixJob& job) {
  const int tile_row = block.index / job.tiles_across;
  const int width = patch_side << job.columns_shift;
  const int height = patch_side * job.patch_rows;
  const int left = (block.index - tile_row * job.tiles_across) * width;
  const int top = tile_row * height;

  block.for_each(job.shared_bytes / 16, [&](int item) { shared<Bytes16>(block, 0)[item] = {}; });
  block.synchronize();

  // Together the totals undo pair_of_bytes()'s factor, and they keep the first product within float16's
  // range.
  block.for_each((width + height) * job.plane_count, [&](int item) {
    const bool is_row = item >= width * job.plane_count;
    const int lines = is_row ? height : width;
    if (is_row) item -= width * job.plane_count;
    const int index = item >= lines ? 1 : 0;
    const Sampling& sampling = job.samplings[index];
    weigh_line(block, is_row ? sampling.y : sampling.x, job.axes[index][is_row ? 1 : 0], is_row ? top : left,
               item - index * lines, is_row ? job.top : job.left, is_row ? job.bottom : job.right,
               is_row ? 0x1p10F : 0x1p14F);
  });
  block.synchronize();

  for_each_warp(job.patch_rows << job.columns_shift, [&](int item) {
    const int row = item >> job.columns_shift;
    const int column = item - (row << job.columns_shift);
    const int x = left + column * patch_side;
    const int y = top + row * patch_side;
    if (x < job.width && y < job.height) make_patch(block, job, column, row, x, y);
  });
}

}  // namespace cuvio::detail::kernels
