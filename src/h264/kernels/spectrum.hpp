#pragma once

// How much a prediction's residual would cost, judged from its 4x4 Hadamard transform.

#include "h264/kernels/pixels.hpp"

namespace cuvio::detail::h264 {

/// Each four lanes hold two 4x4 blocks, in the low and the high words of their rows. A lane gets four
/// coefficients of the first block and four of the second. Which ones differs between GPUs, so only their
/// sums may be used. Each is 4 times that of an orthonormal transform.
struct Coefficients {
  int at[8];
};

using Spectrum = PerLane<Coefficients>;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

/// The transform of a block is a product with a 16x16 matrix of signs, which the tensor cores make exactly.
CUVIO_WARP_CODE Spectrum add_spectrum(const PerLane<Row>& rows, Spectrum sums) {
  const int lane = static_cast<int>(threadIdx.x);
  int* const at = sums.own.at;
  CUVIO_UNROLLED
  for (int half = 0; half < 2; ++half) {
    const int frequency = lane / 4 + 8 * half;
    const Word signs = 0x01010101 ^ ((frequency & 1) != 0 ? 0xfe00fe00 : 0) ^
                       ((frequency & 2) != 0 ? 0xfefe0000 : 0) ^
                       ((__popc(lane & 3 & frequency >> 2) & 1) != 0 ? 0xfefefefe : 0);
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.s32.u8.s8.s32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+r"(at[2 * half]), "+r"(at[2 * half + 1]), "+r"(at[4 + 2 * half]), "+r"(at[5 + 2 * half])
        : "r"(rows.own.low), "r"(rows.own.high), "r"(signs));
  }
  return sums;
}

#else

CUVIO_WARP_CODE Spectrum add_spectrum(const PerLane<Row>& rows, Spectrum sums) {
  CUVIO_UNROLLED
  for (int half = 0; half < 2; ++half) {
    // The transform down the columns comes first, on two pixels a word. A bias keeps them positive.
    PerLane<Word> pairs[2];
    CUVIO_UNROLLED
    for (int parity = 0; parity < 2; ++parity) {
      PerLane<Word> own = per_lane([&](int lane) {
        return even_pixels((half == 0 ? rows[lane].low : rows[lane].high) >> 8 * parity);
      });
      CUVIO_UNROLLED
      for (int mask = 1; mask <= 2; ++mask) {
        const PerLane<Word> other = exchanged(own, mask);
        own = per_lane(
            [&](int lane) { return (lane & mask) == 0 ? other[lane] + own[lane] : other[lane] - own[lane]; });
      }
      pairs[parity] = per_lane([&](int lane) { return own[lane] + 0x04000400; });
    }
    each_lane([&](int lane) {
      const auto column = [&](int x) {
        return static_cast<int>(pairs[x % 2][lane] >> (x / 2 * 16) & 0xffff) - 0x400;
      };
      int* const at = sums[lane].at + 4 * half;
      at[0] += (column(0) + column(1)) + (column(2) + column(3));
      at[1] += (column(0) + column(1)) - (column(2) + column(3));
      at[2] += (column(0) - column(1)) + (column(2) - column(3));
      at[3] += (column(0) - column(1)) - (column(2) - column(3));
    });
  }
  return sums;
}

#endif

/// What add_spectrum() turns into the spectrum of a prediction's error.
CUVIO_WARP_CODE Spectrum negated_spectrum(const PerLane<Row>& source) {
  Spectrum spectrum = add_spectrum(source, in_all_lanes(Coefficients{}));
  return per_lane([&](int lane) {
    Coefficients own = spectrum[lane];
    CUVIO_UNROLLED
    for (int& value : own.at) value = -value;
    return own;
  });
}

/// The sum of `measure` over the sizes of each lane's coefficients from `First` to before `End`.
template <int First = 0, int End = 8, class Measure>
CUVIO_WARP_CODE PerLane<int> measured(const Spectrum& error, Measure measure) {
  return per_lane([&](int lane) {
    int sum = 0;
    CUVIO_UNROLLED
    for (int index = First; index < End; ++index) sum += measure(magnitude(error[lane].at[index]));
    return sum;
  });
}

/// A small coefficient is dropped, and costs its square. A large one is coded, and costs its bits.
template <int First = 0, int End = 8>
CUVIO_WARP_CODE PerLane<int> coding_costs(const Spectrum& error, const Target& target) {
  return measured<First, End>(
      error, [&](int size) { return lesser(size * size, target.coded_base + target.coded_slope * size); });
}

/// The sum of absolute transformed differences of each 8x8 block.
CUVIO_WARP_CODE PerLane<int> block_differences(const PerLane<Row>& prediction, const Spectrum& source) {
  const PerLane<int> sums =
      group_sums<8>(measured(add_spectrum(prediction, source), [](int size) { return size; }));
  return per_lane([&](int lane) { return sums[lane] >> 2; });
}

/// `bits` is in eighths.
CUVIO_WARP_CODE int cost_of_bits(const Target& target, int bits) {
  return static_cast<int>(static_cast<Word>(target.lambda) * static_cast<Word>(bits) >> 3);
}

/// `qp` is in 256ths, and `lambda` in 256ths of its step squared.
CUVIO_WARP_CODE Target target_at(const Parameters& parameters, int qp, int lambda) {
  // A step is 2^((QP - 4) / 6), and four times that in a spectrum. The limit keeps costs within an int.
  const int step = (lesser(qp, 58 * 256) + 8 * 256) / 6;
  return {greater(1, times_power_of_2(lambda, 2 * step - 8 * 256)),
          times_power_of_2(parameters.coded_base, 2 * step - 8 * 256),
          greater(1, times_power_of_2(parameters.coded_slope, step - 8 * 256)), static_cast<std::int16_t>(qp),
          0};
}

}  // namespace cuvio::detail::h264
