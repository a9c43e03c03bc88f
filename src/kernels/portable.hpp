#pragma once

// The kernels are plain C++ that runs on the host too. This file holds all that differs between the two.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/jobs.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#define CUVIO_KERNEL_CODE __device__ __forceinline__
#define CUVIO_UNROLL _Pragma("unroll")
#define CUVIO_NO_UNROLL _Pragma("unroll 1")
#else
#include <bit>
#define CUVIO_KERNEL_CODE inline __attribute__((always_inline))
#define CUVIO_UNROLL _Pragma("GCC unroll 4")
#define CUVIO_NO_UNROLL
#endif

namespace cuvio::detail::kernels {

/// N values that are loaded and stored as one.
template <class T, int N>
struct alignas(sizeof(T) * N) Vector {
  T at[N];
};

using Float4 = Vector<float, 4>;
using Bytes16 = Vector<std::uint32_t, 4>;

template <class T>
CUVIO_KERNEL_CODE T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
CUVIO_KERNEL_CODE T greater(T a, T b) {
  return b > a ? b : a;
}

template <class T>
CUVIO_KERNEL_CODE T clamped(T value, T low, T high) {
  return lesser(greater(low, value), high);
}

#ifdef __CUDACC__

/// The threads that share a piece of work, and their shared memory.
struct Block {
  int index;
  std::uint8_t* memory;

  /// Spreads items 0 to count - 1 over the threads.
  template <class Work>
  CUVIO_KERNEL_CODE void for_each(int count, Work work) const {
    CUVIO_NO_UNROLL
    for (int item = threadIdx.x; item < count; item += block_threads) work(item);
  }
  CUVIO_KERNEL_CODE void synchronize() const { __syncthreads(); }
  /// Enough where each 32 items share only among themselves.
  CUVIO_KERNEL_CODE void synchronize_warps() const { __syncwarp(); }
};

// An integer's bits, read as a float, are that integer times 2^-149, and a GPU multiplies such denormals at
// full speed. That saves a conversion for each sample; the weights make up for the factor.
inline constexpr float first_weight_scale = 0x1p126F;
inline constexpr float second_weight_scale = 0x1p23F;
CUVIO_KERNEL_CODE float filter_input(std::uint32_t sample) { return __uint_as_float(sample); }

CUVIO_KERNEL_CODE std::uint32_t byte_of(std::uint32_t word, int index) {
  return __byte_perm(word, 0, 0x4440 + index);
}

/// Adding 2^23 in the bits and taking it off as a float is four times as fast as a conversion.
CUVIO_KERNEL_CODE float float_of_byte(std::uint32_t word, int index) {
  return __uint_as_float(__byte_perm(word, 0x4b000000, 0x7440 + index)) - 0x1p23F;
}

/// Four values from 0 to 1 as the nearest bytes, the first one lowest.
CUVIO_KERNEL_CODE std::uint32_t packed_bytes(float a, float b, float c, float d) {
  const auto bits = [](float value) { return __float_as_uint(__saturatef(value) * 255 + 0x1p23F); };
  return __byte_perm(__byte_perm(bits(a), bits(b), 0x40), __byte_perm(bits(c), bits(d), 0x40), 0x5410);
}

CUVIO_KERNEL_CODE float float_of_half(std::uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
CUVIO_KERNEL_CODE std::uint16_t half_of(float value) { return __half_as_ushort(__float2half_rn(value)); }
/// In a loop, keeps the compiler from reading all of a job beforehand, into more registers than there are.
CUVIO_KERNEL_CODE void forget_memory() { asm volatile("" ::: "memory"); }

CUVIO_KERNEL_CODE std::uint32_t bits_of(float value) { return __float_as_uint(value); }
CUVIO_KERNEL_CODE float float_of_bits(std::uint32_t bits) { return __uint_as_float(bits); }
CUVIO_KERNEL_CODE float bounded(float value, float low, float high) { return fminf(fmaxf(value, low), high); }
CUVIO_KERNEL_CODE float power(float base, float exponent) { return __powf(base, exponent); }
CUVIO_KERNEL_CODE float quotient(float a, float b) { return __fdividef(a, b); }
CUVIO_KERNEL_CODE float sin_pi(float x) { return sinpif(x); }

/// Reads and writes a frame's memory, which the compiler may then take to be global.
template <class T>
CUVIO_KERNEL_CODE T load(const std::uint8_t* address) {
  __builtin_assume(__isGlobal(address));
  return *reinterpret_cast<const T*>(address);
}

template <class T>
CUVIO_KERNEL_CODE void store(std::uint8_t* address, const T& value) {
  __builtin_assume(__isGlobal(address));
  *reinterpret_cast<T*>(address) = value;
}

#else

struct Block {
  int index;
  std::uint8_t* memory;

  template <class Work>
  void for_each(int count, Work work) const {
    for (int item = 0; item < count; ++item) work(item);
  }
  void synchronize() const {}
  void synchronize_warps() const {}
};

inline constexpr float first_weight_scale = 1;
inline constexpr float second_weight_scale = 1;
inline float filter_input(std::uint32_t sample) { return static_cast<float>(static_cast<int>(sample)); }

inline std::uint32_t byte_of(std::uint32_t word, int index) { return word >> (8 * index) & 0xff; }
inline float float_of_byte(std::uint32_t word, int index) { return static_cast<float>(byte_of(word, index)); }

inline std::uint32_t packed_bytes(float a, float b, float c, float d) {
  const auto byte = [](float value) {
    return static_cast<std::uint32_t>(static_cast<int>(clamped(value * 255 + 0.5F, 0.F, 255.F)));
  };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
}

inline float float_of_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float magnitude =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return bits >= 0x8000 ? -magnitude : magnitude;
}

inline std::uint16_t half_of(float value) {
  const int sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (!(magnitude < 65520)) return static_cast<std::uint16_t>(sign | (std::isnan(value) ? 0x7e00 : 0x7c00));
  const int exponent = magnitude < 0x1p-14F ? -14 : std::ilogb(magnitude);
  return static_cast<std::uint16_t>(
      sign | (((exponent + 14) << 10) + std::lrint(std::ldexp(magnitude, 10 - exponent))));
}

inline void forget_memory() {}
inline std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }
inline float float_of_bits(std::uint32_t bits) { return std::bit_cast<float>(bits); }
inline float bounded(float value, float low, float high) { return clamped(value, low, high); }
inline float power(float base, float exponent) { return std::pow(base, exponent); }
inline float quotient(float a, float b) { return a / b; }
inline float sin_pi(float x) { return static_cast<float>(std::sin(M_PI * x)); }

template <class T>
T load(const std::uint8_t* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <class T>
void store(std::uint8_t* address, const T& value) {
  std::memcpy(address, &value, sizeof value);
}

#endif

template <class T>
CUVIO_KERNEL_CODE T* shared(const Block& block, int offset) {
  return reinterpret_cast<T*>(block.memory + offset);
}

}  // namespace cuvio::detail::kernels
