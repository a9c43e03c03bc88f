#pragma once

// One warp does each piece of the encoder's work. Code outside each_lane() and per_lane() is the same in all
// lanes: a GPU runs it in each, and the host once. This file holds all that differs between the two.

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/warp.hpp"

#ifdef __CUDACC__
#define CUVIO_WARP_CODE __device__ __forceinline__
#define CUVIO_SHARED __shared__
#define CUVIO_UNROLLED _Pragma("unroll")
#else
#include <bit>
#include <thread>
#define CUVIO_WARP_CODE inline
#define CUVIO_SHARED
#define CUVIO_UNROLLED
#endif

namespace cuvio::detail::h264 {

using kernels::clamped;
using kernels::greater;
using kernels::lesser;
using kernels::PerLane;
using kernels::Vector;
using kernels::warp_lanes;
using Word = std::uint32_t;

CUVIO_WARP_CODE int magnitude(int value) { return value < 0 ? -value : value; }

#ifdef __CUDACC__

inline constexpr Word all_lanes = 0xffffffff;

/// A step in which no lane reads what another writes. All lanes see the writes afterwards.
template <class Work>
CUVIO_WARP_CODE void each_lane(Work work) {
  __syncwarp();
  work(static_cast<int>(threadIdx.x));
  __syncwarp();
}

template <class Work>
CUVIO_WARP_CODE auto per_lane(Work work) -> PerLane<decltype(work(0))> {
  return {work(static_cast<int>(threadIdx.x))};
}

template <class Test>
CUVIO_WARP_CODE Word lanes_where(Test test) {
  return __ballot_sync(all_lanes, test(static_cast<int>(threadIdx.x)));
}

template <class T>
CUVIO_WARP_CODE T from_lane(const PerLane<T>& values, int lane) {
  return __shfl_sync(all_lanes, values.own, lane);
}

/// Each lane gets the value of the lane whose number differs in the bits of `mask`.
template <class T>
CUVIO_WARP_CODE PerLane<T> exchanged(const PerLane<T>& values, int mask) {
  return {__shfl_xor_sync(all_lanes, values.own, mask)};
}

/// Each lane gets the value of the lane that `source` names.
template <class T, class Source>
CUVIO_WARP_CODE PerLane<T> gathered(const PerLane<T>& values, Source source) {
  return {__shfl_sync(all_lanes, values.own, source(static_cast<int>(threadIdx.x)))};
}

/// The sum over the earlier lanes of the same group.
template <int Width>
CUVIO_WARP_CODE PerLane<int> sums_before(const PerLane<int>& values) {
  int sum = values.own;
  CUVIO_UNROLLED
  for (int step = 1; step < Width; step *= 2) {
    const int earlier = __shfl_up_sync(all_lanes, sum, step, Width);
    if (threadIdx.x % Width >= step) sum += earlier;
  }
  return {sum - values.own};
}

CUVIO_WARP_CODE int bit_length(Word value) { return 32 - __clz(value); }
CUVIO_WARP_CODE int count_ones(Word value) { return __popc(value); }
CUVIO_WARP_CODE int lowest_one(Word value) { return __ffs(value) - 1; }
CUVIO_WARP_CODE Word float_bits(int value) { return __float_as_uint(static_cast<float>(value)); }

/// The word that starts `bits` into the pair, which is at most 32.
CUVIO_WARP_CODE Word word_within(Word low, Word high, int bits) { return __funnelshift_rc(low, high, bits); }

CUVIO_WARP_CODE Word byte_differences(Word a, Word b, Word sum) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

template <class T>
CUVIO_WARP_CODE T read_at(const void* address) {
  return *static_cast<const T*>(address);
}

template <class T>
CUVIO_WARP_CODE void write_at(void* address, const T& value) {
  *static_cast<T*>(address) = value;
}

/// Reads 8 bytes that another warp of the same launch has written, past the multiprocessor's cache.
CUVIO_WARP_CODE std::uint64_t read_fresh(const void* address) {
  return *static_cast<const volatile std::uint64_t*>(address);
}

template <class T>
CUVIO_WARP_CODE T add_atomically(T* sum, T value) {
  return atomicAdd(sum, value);
}

CUVIO_WARP_CODE void raise_atomically(int* most, int value) { atomicMax(most, value); }

template <class T>
CUVIO_WARP_CODE T peek(const T* address) {
  return *static_cast<const volatile T*>(address);
}

template <class T>
CUVIO_WARP_CODE void post(T* address, T value) {
  *static_cast<volatile T*>(address) = value;
}

/// A post() that follows the thread's earlier writes. Readers use peek() and read_fresh() with no fence of
/// their own, which would empty the multiprocessor's cache for all its warps.
CUVIO_WARP_CODE void post_last(int* address, int value) {
#if __CUDA_ARCH__ >= 700
  asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(address), "r"(value) : "memory");
#else
  __threadfence();
  post(address, value);
#endif
}

CUVIO_WARP_CODE void pause() {
#if __CUDA_ARCH__ >= 700
  __nanosleep(40);
#endif
}

#else

template <class Work>
void each_lane(Work work) {
  kernels::for_each_lane(work);
}

template <class Work>
auto per_lane(Work work) -> PerLane<decltype(work(0))> {
  PerLane<decltype(work(0))> values;
  for (int lane = 0; lane < warp_lanes; ++lane) values[lane] = work(lane);
  return values;
}

template <class Test>
Word lanes_where(Test test) {
  Word lanes = 0;
  for (int lane = 0; lane < warp_lanes; ++lane) lanes |= test(lane) ? Word{1} << lane : 0;
  return lanes;
}

template <class T>
T from_lane(const PerLane<T>& values, int lane) {
  return values[lane];
}

template <class T>
PerLane<T> exchanged(const PerLane<T>& values, int mask) {
  return per_lane([&](int lane) { return values[lane ^ mask]; });
}

template <class T, class Source>
PerLane<T> gathered(const PerLane<T>& values, Source source) {
  return per_lane([&](int lane) { return values[source(lane)]; });
}

template <int Width>
PerLane<int> sums_before(const PerLane<int>& values) {
  PerLane<int> sums;
  for (int lane = 0; lane < warp_lanes; ++lane) {
    sums[lane] = lane % Width == 0 ? 0 : sums[lane - 1] + values[lane - 1];
  }
  return sums;
}

inline int bit_length(Word value) { return 32 - std::countl_zero(value); }
inline int count_ones(Word value) { return std::popcount(value); }
inline int lowest_one(Word value) { return std::countr_zero(value); }
inline Word float_bits(int value) { return std::bit_cast<Word>(static_cast<float>(value)); }

inline Word word_within(Word low, Word high, int bits) {
  return static_cast<Word>((std::uint64_t{high} << 32 | low) >> bits);
}

inline Word byte_differences(Word a, Word b, Word sum) {
  for (int at = 0; at < 32; at += 8) sum += magnitude(static_cast<int>((a >> at & 255) - (b >> at & 255)));
  return sum;
}

/// Faults where a GPU would.
template <class T>
void require_aligned(const void* address) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignof(T) != 0) __builtin_trap();
}

template <class T>
T read_at(const void* address) {
  require_aligned<T>(address);
  return kernels::load<T>(static_cast<const std::uint8_t*>(address));
}

template <class T>
void write_at(void* address, const T& value) {
  require_aligned<T>(address);
  kernels::store(static_cast<std::uint8_t*>(address), value);
}

inline std::uint64_t read_fresh(const void* address) { return read_at<std::uint64_t>(address); }

template <class T>
T add_atomically(T* sum, T value) {
  return __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
}

inline void raise_atomically(int* most, int value) {
  int seen = __atomic_load_n(most, __ATOMIC_RELAXED);
  while (seen < value &&
         !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

template <class T>
T peek(const T* address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

template <class T>
void post(T* address, T value) {
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
}

inline void post_last(int* address, int value) { post(address, value); }
inline void pause() { std::this_thread::yield(); }

#endif

CUVIO_WARP_CODE Word byte_products(Word a, Word b, Word sum) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  for (int at = 0; at < 32; at += 8) sum += (a >> at & 255) * (b >> at & 255);
  return sum;
#endif
}

/// The bytes of `taps` are signed.
CUVIO_WARP_CODE int filtered_bytes(Word pixels, Word taps, int sum) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(pixels), "r"(taps));
#else
  for (int at = 0; at < 32; at += 8)
    sum += static_cast<int>(pixels >> at & 255) * static_cast<std::int8_t>(taps >> at);
#endif
  return sum;
}

}  // namespace cuvio::detail::h264
