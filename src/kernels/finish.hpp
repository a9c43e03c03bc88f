#pragma once

// From resampled source components to stored output samples, for one column of a quad.

#include "kernels/samples.hpp"
#include "kernels/tone_map.hpp"

namespace cuvio::detail::kernels {

/// By component, and in each by row.
struct QuadValues {
  Float4 of[4];
};

CUVIO_KERNEL_CODE void tone_map(const ToneMapping& tone, QuadValues& values) {
  CUVIO_UNROLL
  for (int row = 0; row < quad_rows; ++row) {
    const Rgb color = tone_mapped(tone, {{values.of[0].at[row], values.of[1].at[row], values.of[2].at[row]}});
    CUVIO_UNROLL
    for (int c = 0; c < 3; ++c) values.of[c].at[row] = color.at[c];
  }
}

CUVIO_KERNEL_CODE Float4 mixed(const OutputComponent& output, const QuadValues& values, int input_count) {
  Float4 sum{{output.constant, output.constant, output.constant, output.constant}};
  CUVIO_UNROLL
  for (int c = 0; c < 4; ++c) {
    if (c == input_count) break;
    CUVIO_UNROLL
    for (int row = 0; row < quad_rows; ++row) sum.at[row] += output.factors[c] * values.of[c].at[row];
  }
  return sum;
}

/// `value` under the overlay, at a sample of the output's grid. Subsampled chroma takes the mean effect.
CUVIO_KERNEL_CODE float overlaid(const OverlayPicture& overlay, const OutputComponent& output, int x, int y,
                                 float value) {
  const int left = (x << overlay.shift_x) - overlay.x;
  const int top = (y << overlay.shift_y) - overlay.y;
  const int right = lesser(left + (1 << overlay.shift_x), overlay.width);
  const int bottom = lesser(top + (1 << overlay.shift_y), overlay.height);
  float change = 0;
  CUVIO_NO_UNROLL
  for (int row = greater(top, 0); row < bottom; ++row) {
    CUVIO_NO_UNROLL
    for (int column = greater(left, 0); column < right; ++column) {
      const auto rgba = load<std::uint32_t>(advanced(overlay.data, row, overlay.pitch) + 4 * column);
      const float color = output.overlay[0] * float_of_byte(rgba, 0) +
                          output.overlay[1] * float_of_byte(rgba, 1) +
                          output.overlay[2] * float_of_byte(rgba, 2) + output.overlay[3];
      change += float_of_byte(rgba, 3) * (color - value);
    }
  }
  return value +
         quotient(change * overlay.opacity, static_cast<float>(255 << (overlay.shift_x + overlay.shift_y)));
}

/// Adds the bars and the overlay.
CUVIO_KERNEL_CODE void decorate(const ResampleJob& job, const OutputComponent& output, int x, int y,
                                Float4& values) {
  CUVIO_UNROLL
  for (int row = 0; row < quad_rows; ++row) {
    float& value = values.at[row];
    if (x < job.left || x >= job.right || y + row < job.top || y + row >= job.bottom)
      value = output.background;
    if (job.overlay.data == nullptr) continue;
    value = overlaid(job.overlay, output, job.transposed ? y + row : x, job.transposed ? x : y + row,
                     clamped(value, job.lowest, job.highest));
  }
}

template <Word word>
CUVIO_KERNEL_CODE void write_quad(const ResampleJob& job, const OutputComponent& output, int x, int y,
                                  Float4 values) {
  Float4 thresholds{{0.5F, 0.5F, 0.5F, 0.5F}};
  if (is_integer(word) && job.dithers) {
    CUVIO_UNROLL
    for (int row = 0; row < quad_rows; ++row) thresholds.at[row] = dither_threshold(x, y + row);
  }
  const int rows = job.height - y;
  const int step = output.step_y;
  const int shift = job.output_shift;
  std::uint8_t* const first = advanced(advanced(output.data, x, output.step_x), y, step);
  CUVIO_UNROLL
  for (int row = 0; row < quad_rows; ++row) {
    const float value = clamped(values.at[row], job.lowest, job.highest);
    values.at[row] = is_integer(word) ? value + thresholds.at[row] : value * output.scale + output.bias;
  }
  CUVIO_UNROLL
  for (int row = 0; row < quad_rows; ++row) {
    if (row < rows) write_sample(word, shift, advanced(first, row, step), values.at[row]);
  }
}

/// `is_plain` says that the job has no overlay, and the tile no bars.
CUVIO_KERNEL_CODE void finish(const ResampleJob& job, int x, int y, bool is_plain, QuadValues& values) {
  if (job.tone.curve != Curve::none) tone_map(job.tone, values);
  CUVIO_NO_UNROLL
  for (int index = 0; index < job.output_count; ++index) {
    const OutputComponent& output = job.outputs[index];
    Float4 result = mixed(output, values, job.input_count);
    if (!is_plain) decorate(job, output, x, y, result);
    if (job.output_word == Word::u8) {
      write_quad<Word::u8>(job, output, x, y, result);
    } else if (job.output_word == Word::u16) {
      write_quad<Word::u16>(job, output, x, y, result);
    } else if (job.output_word == Word::f16) {
      write_quad<Word::f16>(job, output, x, y, result);
    } else {
      write_quad<Word::f32>(job, output, x, y, result);
    }
  }
}

}  // namespace cuvio::detail::kernels
