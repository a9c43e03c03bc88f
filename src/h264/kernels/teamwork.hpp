#pragma once

// Sums over a warp's lanes, and the order between warps.

#include "h264/kernels/lanes.hpp"

namespace cuvio::detail::h264 {

template <class T>
CUVIO_WARP_CODE PerLane<T> in_all_lanes(T value) {
  return per_lane([&](int) { return value; });
}

template <class Work>
CUVIO_WARP_CODE void once(Work work) {
  each_lane([&](int lane) {
    if (lane == 0) work();
  });
}

/// Adds to each lane's value that of the lane whose number differs in the bits of `mask`.
CUVIO_WARP_CODE PerLane<int> paired(const PerLane<int>& values, int mask) {
  const PerLane<int> others = exchanged(values, mask);
  return per_lane([&](int lane) { return values[lane] + others[lane]; });
}

/// Each lane gets the sum over its group of `Width` lanes.
template <int Width>
CUVIO_WARP_CODE PerLane<int> group_sums(PerLane<int> values) {
  CUVIO_UNROLLED
  for (int mask = 1; mask < Width; mask *= 2) values = paired(values, mask);
  return values;
}

template <int Width>
CUVIO_WARP_CODE PerLane<int> group_minima(PerLane<int> values) {
  CUVIO_UNROLLED
  for (int mask = 1; mask < Width; mask *= 2) {
    const PerLane<int> others = exchanged(values, mask);
    values = per_lane([&](int lane) { return lesser(values[lane], others[lane]); });
  }
  return values;
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800

template <>
CUVIO_WARP_CODE PerLane<int> group_sums<warp_lanes>(PerLane<int> values) {
  return {__reduce_add_sync(all_lanes, values.own)};
}

template <>
CUVIO_WARP_CODE PerLane<int> group_minima<warp_lanes>(PerLane<int> values) {
  return {__reduce_min_sync(all_lanes, values.own)};
}

#endif

CUVIO_WARP_CODE int warp_sum(const PerLane<int>& values) { return group_sums<warp_lanes>(values)[0]; }

template <class Work>
CUVIO_WARP_CODE int sum_over_lanes(Work work) {
  return warp_sum(per_lane([&](int lane) { return static_cast<int>(work(lane)); }));
}

CUVIO_WARP_CODE int warp_minimum(const PerLane<int>& values) { return group_minima<warp_lanes>(values)[0]; }

struct Least {
  int value;
  int lane;  ///< The first that has it.
};

CUVIO_WARP_CODE Least least_of(const PerLane<int>& values) {
  const int value = warp_minimum(values);
  return {value, lowest_one(lanes_where([&](int lane) { return values[lane] == value; }))};
}

/// The next piece of work. A warp that waits only for earlier tickets waits for warps that are running,
/// however little of the GPU is free.
CUVIO_WARP_CODE int take_ticket(int* counter) {
  return from_lane(per_lane([&](int lane) { return lane == 0 ? add_atomically(counter, 1) : 0; }), 0);
}

/// Waits until `ready` holds in all lanes. After many seconds it sets `stalled`, which ends every later wait.
template <class Test>
CUVIO_WARP_CODE void wait_until(int* stalled, Test ready) {
  constexpr int most_tries = 1 << 25;
  for (int tries = 1; ~lanes_where(ready) != 0; ++tries) {
    pause();
    if (tries % 1024 != 0) continue;
    if (tries == most_tries) post(stalled, 1);
    if (lanes_where([&](int) { return peek(stalled) != 0; }) != 0) return;
  }
}

/// Sets a flag after all that the warp has written.
CUVIO_WARP_CODE void announce(int* flag, int value) {
  once([&] { post_last(flag, value); });
}

/// 256 * log2(value), to within 3.
CUVIO_WARP_CODE int fixed_log2(Word value) {
  const int whole = bit_length(value) - 1;
  const int part = static_cast<int>(value << (31 - whole) >> 23 & 255);
  return 256 * whole + part + (part * (256 - part) * 88 >> 16);
}

/// factor * 2^(exponent / 256), to within 0.4%.
CUVIO_WARP_CODE int times_power_of_2(int factor, int exponent) {
  const int part = exponent & 255;
  const std::int64_t scaled = std::int64_t{factor} * (65536 + 168 * part + (88 * part * part >> 8));
  const int shift = 16 - (exponent >> 8);
  return static_cast<int>(shift > 0 ? (scaled + (std::int64_t{1} << (shift - 1))) >> shift
                                    : scaled << -shift);
}

}  // namespace cuvio::detail::h264
