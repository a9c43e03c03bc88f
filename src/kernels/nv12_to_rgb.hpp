#pragma once

// NV12 to 8-bit RGB of the same size: the commonest job, and one that only memory limits. A thread converts a
// run of 16 pixels in the two rows that lie between two chroma rows. The bytes pass through shared memory, so
// that neighbouring threads store neighbouring vectors.

#include "kernels/samples.hpp"

namespace cuvio::detail::kernels {

/// The 16 bytes of a row from `x` on. Past `width`, its last pixel of `channels` bytes is repeated.
template <int channels>
CUVIO_KERNEL_CODE Bytes16 read_run(const std::uint8_t* row, int x, int width) {
  if (x + 16 <= width) return load<Bytes16>(row + x);
  Bytes16 bytes{};
  CUVIO_UNROLL
  for (int index = 0; index < 16; ++index) {
    const std::uint32_t byte =
        load<std::uint8_t>(row + lesser(x + index, width - channels + index % channels));
    bytes.at[index / 4] |= byte << (8 * (index % 4));
  }
  return bytes;
}

/// A run's eight chroma pixels, and one more on each side.
struct ChromaRun {
  std::uint32_t before;
  Bytes16 own;
  std::uint32_t after;

  CUVIO_KERNEL_CODE float at(int pixel, int channel) const {
    const std::uint32_t word = pixel < 0 ? before : pixel > 7 ? after : own.at[pixel / 2];
    return filter_input(byte_of(word, (pixel < 0 ? 0 : pixel % 2 * 2) + channel));
  }
};

CUVIO_KERNEL_CODE ChromaRun read_chroma(const RgbJob& job, int x, int y) {
  const std::uint8_t* const row = advanced(job.chroma, clamped(y, 0, (job.height - 1) / 2), job.chroma_pitch);
  const int width = (job.width + 1) & ~1;
  return {load<std::uint16_t>(row + greater(x - 2, 0)), read_run<2>(row, x, width),
          load<std::uint16_t>(row + lesser(x + 16, width - 2))};
}

template <RgbPacking packing>
struct RgbShape {
  static constexpr int planes = packing == RgbPacking::planar ? 3 : 1;
  static constexpr int channels = packing == RgbPacking::planar       ? 1
                                  : packing == RgbPacking::four_bytes ? 4
                                                                      : 3;
  static constexpr int row_vectors = rgb_block_runs * channels;  ///< Of one plane in one block.
};

/// Converts a run into `staged`, where its planes lie `row_vectors` apart.
template <RgbPacking packing>
CUVIO_KERNEL_CODE void convert_run(const RgbJob& job, const Bytes16& luma, const ChromaRun& own,
                                   const ChromaRun& neighbor, float neighbor_y, Bytes16* staged) {
  using Shape = RgbShape<packing>;
  const float own_weight = (1 - neighbor_y) * first_weight_scale;
  const float neighbor_weight = neighbor_y * first_weight_scale;
  const auto in_row = [&](int pixel, int channel) {
    return own.at(pixel, channel) * own_weight + neighbor.at(pixel, channel) * neighbor_weight;
  };
  const auto chroma_at = [&](int pixel, int channel) {
    const int right = (pixel + 1) / 2;
    const float rise = in_row(right, channel) - in_row(right - 1, channel);
    return in_row(pixel / 2, channel) + rise * (pixel % 2 == 0 ? -job.neighbor_x[0] : job.neighbor_x[1]);
  };
  const auto output_at = [&](int plane, int byte) {
    const int pixel = byte / Shape::channels;
    const int component = plane + byte % Shape::channels;
    if (component == 3) return 1.F;
    const float* const factors = job.factors[component];
    return factors[3] + factors[0] * float_of_byte(luma.at[pixel / 4], pixel % 4) +
           factors[1] * second_weight_scale * chroma_at(pixel, 0) +
           factors[2] * second_weight_scale * chroma_at(pixel, 1);
  };
  // All indices are constants once the loops are unrolled, so each value is worked out once.
  Bytes16 vectors[Shape::planes * Shape::channels];
  CUVIO_UNROLL
  for (int word = 0; word < 4 * Shape::planes * Shape::channels; ++word) {
    const int plane = word % Shape::planes;
    const int byte = word / Shape::planes * 4;
    vectors[plane + byte / 16].at[byte / 4 % 4] =
        packed_bytes(output_at(plane, byte), output_at(plane, byte + 1), output_at(plane, byte + 2),
                     output_at(plane, byte + 3));
  }
  CUVIO_UNROLL
  for (int index = 0; index < Shape::planes * Shape::channels; ++index) {
    staged[Shape::planes == 1 ? index : index * Shape::row_vectors] = vectors[index];
  }
}

/// Stores one lane's share of `count` bytes: as vectors, as far as alignment and the row's end allow.
template <int most_vectors>
CUVIO_KERNEL_CODE void write_staged(const Bytes16* staged, int lane, std::uint8_t* target, int count) {
  const int vectors = is_aligned(target, 16) ? count >> 4 : 0;
  CUVIO_UNROLL
  for (int part = 0; part < most_vectors; ++part) {
    const int index = part * rgb_block_runs + lane;
    if (index < vectors) store(target + 16 * index, staged[index]);
  }
  CUVIO_NO_UNROLL
  for (int index = 16 * vectors + lane; index < count; index += rgb_block_runs) {
    store(target + index, reinterpret_cast<const std::uint8_t*>(staged)[index]);
  }
}

template <RgbPacking packing>
CUVIO_KERNEL_CODE void convert_block(const Block& block, const RgbJob& job) {
  using Shape = RgbShape<packing>;
  constexpr int staged_row = Shape::planes * Shape::row_vectors;
  auto* const staged = reinterpret_cast<Bytes16*>(block.memory);
  const int block_row = block.index / job.blocks_across;
  const int left = (block.index - block_row * job.blocks_across) * rgb_block_runs * rgb_run_pixels;
  const int top = block_row * rgb_block_pairs * 2 - 1;

  block.for_each(rgb_block_pairs * rgb_block_runs, [&](int item) {
    const int pair = item / rgb_block_runs;
    const int run = item % rgb_block_runs;
    const int x = left + run * rgb_run_pixels;
    const int y = top + 2 * pair;
    if (x >= job.width || y >= job.height) return;
    ChromaRun own = read_chroma(job, x, (y + 1) / 2 - 1);
    ChromaRun neighbor = read_chroma(job, x, (y + 1) / 2);
    Bytes16 luma = read_run<1>(advanced(job.luma, greater(y, 0), job.luma_pitch), x, job.width);
    const Bytes16 next =
        read_run<1>(advanced(job.luma, lesser(y + 1, job.height - 1), job.luma_pitch), x, job.width);
    CUVIO_NO_UNROLL  // Both rows at once would not fit the registers.
        for (int row = 0; row < 2; ++row) {
      convert_run<packing>(job, luma, own, neighbor, job.neighbor_y[1 - row],
                           staged + (2 * pair + row) * staged_row + run * Shape::channels);
      const ChromaRun above = own;
      own = neighbor;
      neighbor = above;
      luma = next;
    }
  });
  block.synchronize_warps();

  block.for_each(rgb_block_pairs * rgb_block_runs, [&](int item) {
    CUVIO_UNROLL
    for (int part = 0; part < 2 * Shape::planes; ++part) {
      const int row = item / rgb_block_runs * 2 + part / Shape::planes;
      const int plane = part % Shape::planes;
      if (top + row < 0 || top + row >= job.height) continue;
      write_staged<Shape::channels>(
          staged + row * staged_row + plane * Shape::row_vectors, item % rgb_block_runs,
          advanced(job.outputs[plane], top + row, job.output_pitches[plane]) + left * Shape::channels,
          lesser(job.width - left, rgb_block_runs * rgb_run_pixels) * Shape::channels);
    }
  });
}

CUVIO_KERNEL_CODE void run_block(const Block& block, const RgbJob& job) {
  if (job.packing == RgbPacking::three_bytes) return convert_block<RgbPacking::three_bytes>(block, job);
  if (job.packing == RgbPacking::four_bytes) return convert_block<RgbPacking::four_bytes>(block, job);
  convert_block<RgbPacking::planar>(block, job);
}

}  // namespace cuvio::detail::kernels
