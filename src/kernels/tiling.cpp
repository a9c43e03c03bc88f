#include "kernels/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "base/arithmetic.hpp"

namespace cuvio::detail::kernels {
namespace {

constexpr int warp = 32;
constexpr int most_shared_bytes = 47 << 10;  // With the job itself, the 48 KiB that every GPU gives a block.

std::int64_t fixed(double position) { return std::llround(std::ldexp(position, position_bits)); }

/// The most source pixels that `count` neighbouring outputs read.
int reach(const Axis& axis, int count) {
  const double between = std::ldexp(static_cast<double>(std::abs(axis.step)), -position_bits) * (count - 1);
  return static_cast<int>(
      std::min<double>(std::floor(between + 0.01) + 1 + axis.taps, axis.last - axis.first + 1));
}

int groups_of(const ResampleJob& job, const InputPlane& plane) {
  const int samples = reach(job.samplings[plane.sampling].x, 1 << job.tile_shift) * plane.channels;
  return divide_up(samples + group_samples - 1, group_samples);
}

void lay_out(ResampleJob& job, int tile_shift, int tile_quads) {
  job.tile_shift = tile_shift;
  job.tile_quads = tile_quads;
  job.tiles_across = divide_up(job.width, 1 << tile_shift);
  job.blocks = job.tiles_across * divide_up(job.height, tile_quads * quad_rows);
  job.shared_bytes = 0;
  const auto reserve = [&](int words) {
    const int offset = job.shared_bytes;
    job.shared_bytes += round_up(4 * words, 16);
    return offset;
  };
  for (int index = 0; index < job.sampling_count; ++index) {
    Sampling& sampling = job.samplings[index];
    sampling.quad_taps =
        reach(sampling.y, quad_rows) | 1;  // Odd, so that quads' weights are in different banks.
    sampling.column_starts_at = reserve(1 << tile_shift);
    sampling.column_weights_at = reserve(sampling.x.taps << tile_shift);
    sampling.quad_spans_at = reserve(2 * tile_quads);
    sampling.quad_weights_at = reserve(tile_quads * sampling.quad_taps * quad_rows);
  }
  for (int index = 0; index < job.plane_count; ++index) {
    InputPlane& plane = job.planes[index];
    const int samples = groups_of(job, plane) * group_samples;
    plane.rows_pitch = samples + samples / 8;
    plane.rows_at = reserve(tile_quads * plane.rows_pitch * quad_rows);
  }
}

/// A rough count of the instructions that the job's warps issue, raised where few blocks fit a
/// multiprocessor.
double cost_of(const ResampleJob& job) {
  const int columns = 1 << job.tile_shift;
  const auto warps = [](int items) { return static_cast<double>(divide_up(items, warp)); };
  double cost = 150.0 * block_threads / warp;
  for (int index = 0; index < job.sampling_count; ++index) {
    const Sampling& sampling = job.samplings[index];
    cost += warps(columns) * (80 + 20 * sampling.x.taps) +
            warps(job.tile_quads * quad_rows) * (160 + 24 * sampling.y.taps);
  }
  for (int index = 0; index < job.plane_count; ++index) {
    const InputPlane& plane = job.planes[index];
    cost +=
        warps(groups_of(job, plane) * job.tile_quads) * (60 + 24 * job.samplings[plane.sampling].quad_taps);
  }
  // Stores that fill less than a sector of memory take as long as full ones.
  const int run = job.transposed ? job.tile_quads * quad_rows : columns;
  double per_column = 50.0 * job.output_count * std::max(1, warp / run);
  for (int index = 0; index < job.input_count; ++index) {
    per_column += 30 + 10 * job.samplings[job.planes[job.inputs[index].plane].sampling].x.taps;
  }
  cost += warps(columns * job.tile_quads) * per_column;

  constexpr double roomy_bytes = 27 << 10;
  return cost * job.blocks * std::max(1.0, job.shared_bytes / roomy_bytes);
}

}  // namespace

Axis make_axis(Kernel kernel, double origin, double step, int first, int last) {
  // Every kernel leaves the pixel under its centre as it is.
  if (std::abs(step) == 1 && origin == std::round(origin)) kernel = Kernel::nearest;
  const double width = std::max(1.0, std::abs(step));
  const double radii[] = {0.5, width, 2 * width, 3 * width, (width + 1) / 2};
  const double radius = radii[static_cast<int>(kernel)];
  // A position midway between two pixels takes the later one, whichever way the step was rounded.
  const double bias = kernel == Kernel::nearest ? 0x1p-20 : 0;
  return {.origin = fixed(origin + bias),
          .step = fixed(step),
          .first = first,
          .last = last,
          .kernel = kernel,
          .taps = static_cast<int>(std::min<double>(std::ceil(2 * radius), last - first + 1)),
          .radius = static_cast<float>(radius),
          .narrowing = static_cast<float>(1 / width)};
}

bool cut_into_tiles(ResampleJob& job) {
  double least = std::numeric_limits<double>::infinity();
  int best_shift = 0;
  int best_quads = 0;
  for (int shift = 0; shift <= 8; ++shift) {
    for (const int quads : {1, 2, 3, 4, 6, 8, 12, 16}) {
      lay_out(job, shift, quads);
      if (job.shared_bytes > most_shared_bytes) break;
      if (const double cost = cost_of(job); cost < least) {
        least = cost;
        best_shift = shift;
        best_quads = quads;
      }
    }
  }
  if (best_quads > 0) lay_out(job, best_shift, best_quads);
  return best_quads > 0;
}

void cut_into_blocks(RgbJob& job) {
  job.blocks_across = divide_up(job.width, rgb_block_runs * rgb_run_pixels);
  job.blocks = job.blocks_across * divide_up(job.height + 1, 2 * rgb_block_pairs);  // Row 0 ends a pair.
  const int pixel_bytes = job.packing == RgbPacking::four_bytes ? 4 : 3;
  job.shared_bytes = 2 * rgb_block_pairs * rgb_block_runs * rgb_run_pixels * pixel_bytes;
}

void cut_into_blocks(DeinterlaceJob& job) {
  job.blocks_across = divide_up(job.samples, deinterlace_block_samples);
  job.blocks = job.blocks_across * divide_up(job.height, deinterlace_block_rows);
}

}  // namespace cuvio::detail::kernels
