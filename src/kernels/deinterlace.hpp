#pragma once

// A missing line is interpolated from the lines around it, but may differ from the same line in the fields
// before and after only by as much as the picture moves there. Still parts thus keep all their detail.

#include "kernels/samples.hpp"

namespace cuvio::detail::kernels {

/// One column of the three frames.
struct FieldColumn {
  const DeinterlaceJob& job;
  int offset;

  /// A row beyond the plane is the nearest one of its field.
  CUVIO_KERNEL_CODE float at(int frame, int y) const {
    if (y < 0) y &= 1;
    if (y >= job.height) y = job.height - 2 + ((y - job.height) & 1);
    return read_sample(job.word, advanced(job.frames[frame], y, job.pitches[frame]) + offset);
  }
};

CUVIO_KERNEL_CODE float missing_sample(const FieldColumn& column, int y) {
  const float above = column.at(1, y - 1);
  const float below = column.at(1, y + 1);
  const float in_space = (9 * (above + below) - column.at(1, y - 3) - column.at(1, y + 3)) * (1.F / 16);
  if (!column.job.has_neighbors) return in_space;

  const int earlier = column.job.is_second_field;  // The frame with the field before. The next one follows.
  const auto in_time_at = [&](int row) {
    return (column.at(earlier, row) + column.at(earlier + 1, row)) / 2;
  };
  const auto change_to = [&](int frame) {
    return (fabsf(column.at(frame, y - 1) - above) + fabsf(column.at(frame, y + 1) - below)) / 2;
  };
  const float in_time = in_time_at(y);
  float motion = greater(fabsf(column.at(earlier, y) - in_time), greater(change_to(0), change_to(2)));
  if (motion == 0) return in_time;

  // Lines that go up and down in turn are a comb, which shows more motion than the fields' differences do.
  const float over_above = in_time_at(y - 2) - above;
  const float over_below = in_time_at(y + 2) - below;
  const float ridge = lesser(in_time - greater(above, below), greater(over_above, over_below));
  const float valley = lesser(lesser(above, below) - in_time, -lesser(over_above, over_below));
  motion = greater(motion, greater(ridge, valley));
  return clamped(in_space, in_time - motion, in_time + motion);
}

CUVIO_KERNEL_CODE void run_block(const Block& block, const DeinterlaceJob& job) {
  const int block_row = block.index / job.blocks_across;
  const int left = (block.index - block_row * job.blocks_across) * deinterlace_block_samples;
  const float per_unit = quotient(1, static_cast<float>(1 << job.shift));
  block.for_each(deinterlace_block_samples * deinterlace_block_rows, [&](int item) {
    const int x = left + item % deinterlace_block_samples;
    const int y = block_row * deinterlace_block_rows + item / deinterlace_block_samples;
    if (x >= job.samples || y >= job.height) return;
    const FieldColumn column{job, x * bytes_of(job.word)};
    float value = y % 2 == job.kept_parity || job.height == 1 ? column.at(1, y) : missing_sample(column, y);
    if (is_integer(job.word)) value = clamped(value * per_unit, 0.F, job.highest) + 0.5F;
    write_sample(job.word, job.shift, advanced(job.output, y, job.output_pitch) + column.offset, value);
  });
}

}  // namespace cuvio::detail::kernels
