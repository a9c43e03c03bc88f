#pragma once

// From resampled source components to stored output samples, four at a time.

#include "kernels/samples.hpp"
#include "kernels/tone_map.hpp"

namespace cuvio::detail::kernels {

inline constexpr int run_length = 4;

/// Four neighbouring samples of a job's grid.
struct Run {
  int x;
  int y;
  bool along_x;

  CUVIO_KERNEL_CODE int x_of(int index) const { return along_x ? x + index : x; }
  CUVIO_KERNEL_CODE int y_of(int index) const { return along_x ? y : y + index; }
};

/// By component, and in each along the run.
struct RunValues {
  Float4 of[4];
};

CUVIO_KERNEL_CODE void tone_map(const ToneMapping& tone, RunValues& values) {
  CUVIO_UNROLL
  for (int index = 0; index < run_length; ++index) {
    const Rgb color =
        tone_mapped(tone, {{values.of[0].at[index], values.of[1].at[index], values.of[2].at[index]}});
    CUVIO_UNROLL
    for (int c = 0; c < 3; ++c) values.of[c].at[index] = color.at[c];
  }
}

CUVIO_KERNEL_CODE Float4 mixed(const OutputComponent& output, const RunValues& values, int input_count) {
  Float4 sum{{output.constant, output.constant, output.constant, output.constant}};
  CUVIO_UNROLL
  for (int c = 0; c < 4; ++c) {
    if (c == input_count) break;
    CUVIO_UNROLL
    for (int index = 0; index < run_length; ++index)
      sum.at[index] += output.factors[c] * values.of[c].at[index];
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

/// Whether an area of the grid has neither bars nor an overlay.
CUVIO_KERNEL_CODE bool is_plain_area(const ResampleJob& job, int x, int y, int width, int height) {
  return job.overlay.data == nullptr && x >= job.left && lesser(x + width, job.width) <= job.right &&
         y >= job.top && lesser(y + height, job.height) <= job.bottom;
}

/// Adds the bars and the overlay.
CUVIO_KERNEL_CODE void decorate(const ResampleJob& job, const OutputComponent& output, const Run& run,
                                Float4& values) {
  // The values are rotated, not indexed, so that they stay in registers without four copies of this code.
  CUVIO_NO_UNROLL
  for (int index = 0; index < run_length; ++index) {
    forget_memory();
    const int x = run.x_of(index);
    const int y = run.y_of(index);
    const bool in_bar = x < job.left || x >= job.right || y < job.top || y >= job.bottom;
    float value = in_bar ? output.background : clamped(values.at[0], job.lowest, job.highest);
    if (job.overlay.data != nullptr) {
      value = overlaid(job.overlay, output, job.transposed ? y : x, job.transposed ? x : y, value);
    }
    values = {{values.at[1], values.at[2], values.at[3], value}};
  }
}

/// The bits that the output stores for each value.
CUVIO_KERNEL_CODE Bytes16 quantized(const ResampleJob& job, const OutputComponent& output, const Run& run,
                                    Float4 values) {
  Bytes16 bits;
  const auto convert = [&](auto to_bits) {
    CUVIO_UNROLL
    for (int index = 0; index < run_length; ++index) {
      bits.at[index] = to_bits(bounded(values.at[index], job.lowest, job.highest), index);
    }
  };
  if (job.output_word == Word::f16) {
    convert([&](float value, int) { return half_of(value * output.scale + output.bias); });
  } else if (job.output_word == Word::f32) {
    convert([&](float value, int) { return bits_of(value * output.scale + output.bias); });
  } else if (job.output_word == Word::bf16) {
    convert([&](float value, int) { return bfloat_of(value * output.scale + output.bias); });
  } else if (job.dithers != 0) {
    convert([&](float value, int index) {
      return static_cast<int>(value + dither_threshold(run.x_of(index), run.y_of(index))) << job.output_shift;
    });
  } else {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the value is not negative.
    convert([&](float value, int) { return static_cast<int>(value + 0.5F) << job.output_shift; });
  }
  return bits;
}

/// Stores the first `count` of four values, `step` bytes apart.
template <class T>
CUVIO_KERNEL_CODE void store_run(std::uint8_t* first, int step, int count, const Bytes16& bits) {
  const Vector<T, run_length> all{{T(bits.at[0]), T(bits.at[1]), T(bits.at[2]), T(bits.at[3])}};
  if (step == sizeof(T) && count >= run_length && is_aligned(first, sizeof all)) return store(first, all);
  CUVIO_UNROLL
  for (int index = 0; index < run_length; ++index) {
    if (index < count) store(advanced(first, index, step), all.at[index]);
  }
}

/// Stores four whole pixels of 2, 3 or 4 bytes as words.
CUVIO_KERNEL_CODE void store_pixels(std::uint8_t* first, int pixel_bytes, const Bytes16& pixels) {
  const std::uint32_t* const at = pixels.at;
  if (pixel_bytes == 2)
    return store(first, Vector<std::uint32_t, 2>{{at[0] | at[1] << 16, at[2] | at[3] << 16}});
  if (pixel_bytes == 4) return store(first, pixels);
  store(first, at[0] | at[1] << 24);
  store(first + 4, at[1] >> 8 | at[2] << 16);
  store(first + 8, at[2] >> 16 | at[3] << 8);
}

/// `is_plain` is is_plain_area() of some area around the run.
CUVIO_KERNEL_CODE void finish(const ResampleJob& job, const Run& run, bool is_plain,
                              const RunValues& values) {
  const int count = run.along_x ? job.width - run.x : job.height - run.y;
  const auto address_in = [&](std::uint8_t* data, const OutputComponent& output) {
    return advanced(advanced(data, run.x, output.step_x), run.y, output.step_y);
  };
  const bool packs = job.packed != nullptr && run.along_x != (job.transposed != 0) && count >= run_length;
  Bytes16 pixels{};
  CUVIO_NO_UNROLL
  for (int index = 0; index < job.output_count; ++index) {
    forget_memory();
    const OutputComponent& output = job.outputs[index];
    Float4 result = mixed(output, values, job.input_count);
    if (!is_plain) decorate(job, output, run, result);
    const Bytes16 bits = quantized(job, output, run, result);
    const int step = run.along_x ? output.step_x : output.step_y;
    if (packs) {
      const int shift = 8 * static_cast<int>(output.data - job.packed);
      CUVIO_UNROLL
      for (int pixel = 0; pixel < run_length; ++pixel) pixels.at[pixel] |= bits.at[pixel] << shift;
    } else if (job.output_word == Word::u8) {
      store_run<std::uint8_t>(address_in(output.data, output), step, count, bits);
    } else if (job.output_word == Word::f32) {
      store_run<std::uint32_t>(address_in(output.data, output), step, count, bits);
    } else {
      store_run<std::uint16_t>(address_in(output.data, output), step, count, bits);
    }
  }
  if (packs) store_pixels(address_in(job.packed, job.outputs[0]), job.output_count, pixels);
}

}  // namespace cuvio::detail::kernels
