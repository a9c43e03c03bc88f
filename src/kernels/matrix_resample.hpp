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

/// Four matrices of 16 pixels each, or for two channels two of each in turn.
struct SampleMatrices {
  PerLane<HalfMatrix> of[4];
};

template <int channels>
CUVIO_KERNEL_CODE SampleMatrices unpacked(const PerLane<RowBytes>& bytes) {
  SampleMatrices samples;
  for_each_lane([&](int lane) {
    CUVIO_UNROLL
    for (int index = 0; index < 16; ++index) {
      const int matrix = index / 4;
      const int part = index % 4;
      const int byte = (matrix / channels * 4 + part / 2 * 2) * channels + matrix % channels;
      samples.of[matrix][lane].at[part] =
          pair_of_bytes(bytes[lane].of[part % 2].at[byte / 4], byte % 4, byte % 4 + channels);
    }
  });
  return samples;
}

/// Adds 16 rows of 64 bytes to the first product of each channel.
template <int channels>
CUVIO_KERNEL_CODE void filter_rows(const SampleMatrices& samples, const HalfMatrix* weights,
                                   PerLane<FloatMatrix>* sums) {
  CUVIO_UNROLL
  for (int matrix = 0; matrix < 4; ++matrix) {
    PerLane<HalfMatrix> across;
    for_each_lane([&](int lane) { across[lane] = weights[matrix / channels * warp_lanes + lane]; });
    multiply_add(across, samples.of[matrix], sums[matrix % channels]);
  }
}

/// Adds 16 filtered rows to the patch, whose matrix rows are the output's rows.
template <bool transposed>
CUVIO_KERNEL_CODE void filter_columns(const PerLane<FloatMatrix>& rows, const HalfMatrix* weights,
                                      PerLane<FloatMatrix>& patch) {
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
  multiply_add(transposed ? samples : down, transposed ? down : samples, patch);
}

/// Resamples each channel of plane `index` for the tile's patch at `column` and `row`.
template <int channels, bool transposed>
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
  const auto pitch = static_cast<unsigned>(job.planes[index].pitch);
  const int width = columns.count * channels;

  // What lies beyond the spans has no weight, so their last bytes stand in for it.
  PerLane<RowBytes> bytes;
  const auto fetch = [&](int left, int top) {
    for_each_lane([&](int lane) {
      const unsigned offset = lesser(left + lane % 4 * 16, (width - 1) & -16);
      CUVIO_UNROLL
      for (int half = 0; half < 2; ++half) {
        const unsigned line = lesser(top + line_of(lane, half), rows.count - 1);
        bytes[lane].of[half] = load<Bytes16>(origin + (line * pitch + offset));
      }
    });
  };
  fetch(0, 0);
  int top = 0;
  CUVIO_NO_UNROLL
  do {
    PerLane<FloatMatrix> sums[channels] = {};
    const HalfMatrix* weights = across;
    int left = 0;
    CUVIO_NO_UNROLL
    do {
      const SampleMatrices samples = unpacked<channels>(bytes);
      left += 64;
      if (left >= width) {
        left = 0;
        top += patch_side;
      }
      fetch(left, top);  // On their way during the products.
      filter_rows<channels>(samples, weights, sums);
      weights += 4 / channels * warp_lanes;
    } while (left != 0);
    CUVIO_UNROLL
    for (int channel = 0; channel < channels; ++channel)
      filter_columns<transposed>(sums[channel], down, patches[channel]);
    down += warp_lanes;
  } while (top < rows.count);
}

/// finish() for a job that `writes_words`, and a patch that is whole and plain.
template <int channels>
CUVIO_KERNEL_CODE void write_words(const MatrixJob& job, const Run& run, const Float4& first,
                                   const Float4& second) {
  const auto word_of = [&](int channel, const Float4& values) {
    const float factor = job.outputs[channel].factors[channel] * (1.F / 255);
    const float constant = job.outputs[channel].constant * (1.F / 255);
    const auto value = [&](int index) { return values.at[index] * factor + constant; };
    return packed_bytes(value(0), value(1), value(2), value(3));
  };
  const auto address_in = [&](const OutputComponent& output) {
    return advanced(advanced(output.data, run.x, output.step_x), run.y, output.step_y);
  };
  const std::uint32_t word = word_of(0, first);
  if (channels == 1) return store(address_in(job.outputs[0]), word);
  const std::uint32_t other = word_of(1, second);
  if (job.packed == nullptr) {
    store(address_in(job.outputs[0]), word);
    return store(address_in(job.outputs[1]), other);
  }
  const auto pairs = [&](int from) {
    return pair_of_bytes(word, from, from + 1) | pair_of_bytes(other, from, from + 1) << 8;
  };
  store(address_in(job.outputs[0]), Vector<std::uint32_t, 2>{{pairs(0), pairs(2)}});
}

template <bool transposed>
CUVIO_KERNEL_CODE Run run_of(int lane, int half, int x, int y) {
  const int along = lane % 4 * run_length;
  const int line = line_of(lane, half);
  return {x + (transposed ? line : along), y + (transposed ? along : line), !transposed};
}

template <bool transposed>
CUVIO_KERNEL_CODE void make_patch(const Block& block, const MatrixJob& job, int column, int row, int x, int y,
                                  bool is_plain) {
  const int inputs = job.input_count;
  PerLane<FloatMatrix> luma{};
  PerLane<FloatMatrix> chroma[2] = {};
  if (inputs != 2) filter_plane<1, transposed>(block, job, 0, column, row, &luma);
  if (inputs != 1) filter_plane<2, transposed>(block, job, inputs - 2, column, row, chroma);
  for_each_lane([&](int lane) {
    if (job.writes_words != 0 && is_plain && x + patch_side <= job.width && y + patch_side <= job.height) {
      CUVIO_UNROLL
      for (int half = 0; half < 2; ++half) {
        const Run run = run_of<transposed>(lane, half, x, y);
        if (inputs == 1) write_words<1>(job, run, luma[lane].rows[half], {});
        if (inputs == 2) write_words<2>(job, run, chroma[0][lane].rows[half], chroma[1][lane].rows[half]);
      }
      return;
    }
    CUVIO_NO_UNROLL
    for (int half = 0; half < 2; ++half) {
      const Run run = run_of<transposed>(lane, half, x, y);
      forget_memory();
      if (run.x >= job.width || run.y >= job.height) continue;
      const auto of = [&](const PerLane<FloatMatrix>& patch) {
        const FloatMatrix own = patch[lane];
        return half == 0 ? Float4(own.rows[0]) : Float4(own.rows[1]);
      };
      const Float4 u = of(chroma[0]);
      const Float4 v = of(chroma[1]);
      finish(job, run, is_plain, inputs == 2 ? RunValues{{u, v, {}, {}}} : RunValues{{of(luma), u, v, {}}});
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

  const bool is_plain = is_plain_area(job, left, top, width, height);
  for_each_warp(job.patch_rows << job.columns_shift, [&](int item) {
    const int row = item >> job.columns_shift;
    const int column = item - (row << job.columns_shift);
    const int x = left + column * patch_side;
    const int y = top + row * patch_side;
    if (x >= job.width || y >= job.height) return;
    if (job.transposed != 0) return make_patch<true>(block, job, column, row, x, y, is_plain);
    make_patch<false>(block, job, column, row, x, y, is_plain);
  });
}

}  // namespace cuvio::detail::kernels
