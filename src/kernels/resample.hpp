#pragma once

// The fused kernel. A block makes one tile of the output in three phases: it works out the tile's filter
// weights; filters the source's columns into shared memory; then filters along the rows there, converts the
// colour and stores the result. So the source is read about once, and nothing else passes through GPU memory.

#include "kernels/filter.hpp"
#include "kernels/finish.hpp"

namespace cuvio::detail::kernels {

struct Tile {
  int x;
  int y;
  int width;  ///< Within the output.
  int quads;
};

/// A gap after every eight entries keeps threads that are 2, 4 or 8 entries apart in different banks.
CUVIO_KERNEL_CODE unsigned padded(unsigned index) { return index + (index >> 3); }

/// Writes a window's weights `stride` apart, so that they add up to `total`.
CUVIO_KERNEL_CODE void write_weights(const Axis& axis, const Window& window, float total, float* weights,
                                     int stride) {
  float sum = 0;
  for_each_weight(axis, window, [&](int tap, float weight) { sum += weights[tap * stride] = weight; });
  const float scale = quotient(1, sum);
  for (int tap = axis.taps - 1; tap >= 0; --tap)
    weights[tap * stride] = weights[tap * stride] * scale * total;
}

/// `item` counts the tile's columns, and then its rows. Bars take the weights of the picture's edge.
CUVIO_KERNEL_CODE void weigh(const Block& block, const ResampleJob& job, const Sampling& sampling,
                             const Tile& tile, int item) {
  const int row = item - tile.width;
  const auto window_of_row = [&](int y) {
    return window_of(sampling.y, clamped(tile.y + y, job.top, job.bottom - 1));
  };
  Window window;
  float* weights = nullptr;
  if (row < 0) {
    window = window_of(sampling.x, clamped(tile.x + item, job.left, job.right - 1));
    shared<int>(block, sampling.column_starts_at)[item] = window.start;
    weights = shared<float>(block, sampling.column_weights_at) + item;
  } else {
    // A quad's rows share one span of the source, and have weights of 0 where they do not reach.
    const int quad = row / quad_rows;
    const int one_end = window_of_row(quad * quad_rows).start;
    const int other_end = window_of_row(quad * quad_rows + quad_rows - 1).start;
    const Span span{lesser(one_end, other_end), abs(other_end - one_end) + sampling.y.taps};
    if (row % quad_rows == 0) shared<Span>(block, sampling.quad_spans_at)[quad] = span;
    weights = shared<float>(block, sampling.quad_weights_at) + quad * sampling.quad_taps * quad_rows +
              row % quad_rows;
    for (int tap = 0; tap < span.count; ++tap) weights[tap * quad_rows] = 0;
    window = window_of_row(row);
    weights += (window.start - span.start) * quad_rows;
  }
  const float scale = !is_integer(job.input_word) ? 1 : row < 0 ? second_weight_scale : first_weight_scale;
  write_weights(row < 0 ? sampling.x : sampling.y, window, scale, weights,
                row < 0 ? 1 << job.tile_shift : quad_rows);
}

/// By sample of a group, and in each by row of a quad.
struct GroupSums {
  Float4 of[group_samples];

  CUVIO_KERNEL_CODE void add(const Float4& samples, const Float4& weights) {
    CUVIO_UNROLL
    for (int sample = 0; sample < group_samples; ++sample) {
      CUVIO_UNROLL
      for (int row = 0; row < quad_rows; ++row) of[sample].at[row] += samples.at[sample] * weights.at[row];
    }
  }
};

CUVIO_KERNEL_CODE Float4 unpacked(std::uint32_t bytes) {
  return {{filter_input(byte_of(bytes, 0)), filter_input(byte_of(bytes, 1)), filter_input(byte_of(bytes, 2)),
           filter_input(byte_of(bytes, 3))}};
}

CUVIO_KERNEL_CODE Float4 unpacked(const Vector<std::uint32_t, 2>& words) {
  return {{filter_input(words.at[0] & 0xffff), filter_input(words.at[0] >> 16),
           filter_input(words.at[1] & 0xffff), filter_input(words.at[1] >> 16)}};
}

/// Filters a group's columns with one load for each row. Several loads are under way before the first is
/// used.
template <class Group>
CUVIO_KERNEL_CODE void filter_whole_group(const std::uint8_t* source, int pitch, const Float4* weights,
                                          int rows, GroupSums& sums) {
  constexpr int rows_in_flight = 8;
  CUVIO_NO_UNROLL
  for (; rows > 0; rows -= rows_in_flight) {
    Group groups[rows_in_flight] = {};
    CUVIO_UNROLL
    for (int row = 0; row < rows_in_flight; ++row) {
      if (row < rows) groups[row] = load<Group>(advanced(source, row, pitch));
    }
    CUVIO_UNROLL
    for (int row = 0; row < rows_in_flight; ++row) {
      if (row == rows) return;
      sums.add(unpacked(groups[row]), weights[row]);
    }
    source = advanced(source, rows_in_flight, pitch);
    weights += rows_in_flight;
  }
}

/// The same for floating point, for planes that are not aligned, and for the last `count` samples of a row.
CUVIO_KERNEL_CODE void filter_any_group(Word word, const std::uint8_t* source, int pitch, int count,
                                        const Float4* weights, int rows, GroupSums& sums) {
  CUVIO_NO_UNROLL
  for (int row = 0; row < rows; ++row) {
    Float4 samples;
    CUVIO_UNROLL
    for (int index = 0; index < group_samples; ++index) {
      const float sample =
          read_sample(word, advanced(source, row, pitch) + lesser(index, count - 1) * bytes_of(word));
      samples.at[index] = is_integer(word) ? filter_input(static_cast<std::uint32_t>(sample)) : sample;
    }
    sums.add(samples, weights[row]);
  }
}

/// The samples of a plane's rows that a tile reads, from the start of a group.
struct SampleRange {
  int begin;
  int end;
};

CUVIO_KERNEL_CODE SampleRange range_of(const Block& block, const Sampling& sampling, const Tile& tile,
                                       int channels) {
  const int* const starts = shared<int>(block, sampling.column_starts_at);
  const int one_end = starts[0];
  const int other_end = starts[tile.width - 1];
  return {lesser(one_end, other_end) * channels & -group_samples,
          (greater(one_end, other_end) + sampling.x.taps) * channels};
}

CUVIO_KERNEL_CODE void filter_columns(const Block& block, const ResampleJob& job, const InputPlane& plane,
                                      const Tile& tile) {
  const Sampling& sampling = job.samplings[plane.sampling];
  const SampleRange range = range_of(block, sampling, tile, plane.channels);
  const int groups = (range.end - range.begin + group_samples - 1) / group_samples;
  const float per_group = quotient(1, static_cast<float>(groups));
  block.for_each(groups * tile.quads, [&](int item) {
    const int quad = static_cast<int>((static_cast<float>(item) + 0.5F) * per_group);
    const int offset = (item - quad * groups) * group_samples;
    const int sample = range.begin + offset;
    const Span span = shared<Span>(block, sampling.quad_spans_at)[quad];
    const Float4* const weights = shared<Float4>(block, sampling.quad_weights_at) + quad * sampling.quad_taps;
    const std::uint8_t* const row = advanced(plane.data, span.start, plane.pitch);
    const Word word = job.input_word;
    GroupSums sums{};
    if (sample >= plane.vector_samples) {
      filter_any_group(word, row + sample * bytes_of(word), plane.pitch, range.end - sample, weights,
                       span.count, sums);
    } else if (word == Word::u8) {
      filter_whole_group<std::uint32_t>(row + sample, plane.pitch, weights, span.count, sums);
    } else {
      filter_whole_group<Vector<std::uint32_t, 2>>(row + 2 * sample, plane.pitch, weights, span.count, sums);
    }
    Float4* const filtered = shared<Float4>(block, plane.rows_at) + quad * plane.rows_pitch + padded(offset);
    CUVIO_UNROLL
    for (int index = 0; index < group_samples; ++index) filtered[index] = sums.of[index];
  });
}

CUVIO_KERNEL_CODE Float4 filter_rows(const Block& block, const ResampleJob& job, const InputComponent& input,
                                     const Tile& tile, int column, int quad) {
  const InputPlane& plane = job.planes[input.plane];
  const Sampling& sampling = job.samplings[plane.sampling];
  const int channels = plane.channels;
  const Float4* const filtered = shared<Float4>(block, plane.rows_at) + quad * plane.rows_pitch;
  const float* weight = shared<float>(block, sampling.column_weights_at) + column;
  const int weight_stride = 1 << job.tile_shift;
  unsigned sample = shared<int>(block, sampling.column_starts_at)[column] * channels + input.channel -
                    range_of(block, sampling, tile, channels).begin;
  Float4 sum{};
  for (int taps = sampling.x.taps; taps > 0; --taps, sample += channels, weight += weight_stride) {
    const Float4 samples = filtered[padded(sample)];
    CUVIO_UNROLL
    for (int row = 0; row < quad_rows; ++row) sum.at[row] += samples.at[row] * *weight;
  }
  return sum;
}

CUVIO_KERNEL_CODE void run_block(const Block& block, const ResampleJob& job) {
  const int tile_row = block.index / job.tiles_across;
  Tile tile{(block.index - tile_row * job.tiles_across) << job.tile_shift,
            tile_row * job.tile_quads * quad_rows, 0, 0};
  tile.width = lesser(1 << job.tile_shift, job.width - tile.x);
  tile.quads = lesser(job.tile_quads, (job.height - tile.y + quad_rows - 1) / quad_rows);
  const bool is_plain = is_plain_area(job, tile.x, tile.y, tile.width, tile.quads * quad_rows);

  const int lines = tile.width + tile.quads * quad_rows;
  block.for_each(lines * job.sampling_count, [&](int item) {
    weigh(block, job, job.samplings[item < lines ? 0 : 1], tile, item < lines ? item : item - lines);
  });
  block.synchronize();

  CUVIO_NO_UNROLL
  for (int index = 0; index < job.plane_count; ++index) filter_columns(block, job, job.planes[index], tile);
  block.synchronize();

  // Neighbouring threads take neighbours in the output.
  const float per_quad = quotient(1, static_cast<float>(tile.quads));
  block.for_each(tile.quads << job.tile_shift, [&](int item) {
    int quad = item >> job.tile_shift;
    int column = item - (quad << job.tile_shift);
    if (job.transposed != 0) {
      column = static_cast<int>((static_cast<float>(item) + 0.5F) * per_quad);
      quad = item - column * tile.quads;
    }
    if (column >= tile.width) return;
    RunValues values{};
    CUVIO_UNROLL
    for (int c = 0; c < 4; ++c) {
      if (c == job.input_count) break;
      values.of[c] = filter_rows(block, job, job.inputs[c], tile, column, quad);
    }
    if (job.tone.curve != Curve::none) tone_map(job.tone, values);
    finish(job, {tile.x + column, tile.y + quad * quad_rows, false}, is_plain, values);
  });
}

}  // namespace cuvio::detail::kernels
