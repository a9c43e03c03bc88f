#pragma once

#include "kernels/jobs.hpp"
#include "kernels/portable.hpp"

namespace cuvio::detail::kernels {

template <class Byte>
CUVIO_KERNEL_CODE Byte* advanced(Byte* start, int count, int stride) {
  return start + static_cast<std::ptrdiff_t>(count) * stride;
}

CUVIO_KERNEL_CODE bool is_aligned(const std::uint8_t* address, unsigned bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

CUVIO_KERNEL_CODE bool is_integer(Word word) { return word == Word::u8 || word == Word::u16; }

CUVIO_KERNEL_CODE int bytes_of(Word word) { return word == Word::u8 ? 1 : word == Word::f32 ? 4 : 2; }

/// Rounded to the nearest, and on a tie to the even one.
CUVIO_KERNEL_CODE std::uint16_t bfloat_of(float value) {
  const std::uint32_t bits = bits_of(value);
  const bool is_nan = (bits & 0x7fffffff) > 0x7f800000;
  return static_cast<std::uint16_t>(is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

CUVIO_KERNEL_CODE float read_sample(Word word, const std::uint8_t* address) {
  if (word == Word::u8) return load<std::uint8_t>(address);
  if (word == Word::f32) return load<float>(address);
  const auto bits = load<std::uint16_t>(address);
  if (word == Word::bf16) return float_of_bits(std::uint32_t{bits} << 16);
  return word == Word::u16 ? static_cast<float>(bits) : float_of_half(bits);
}

/// For integers, `value` is within their range and has had its rounding threshold added.
CUVIO_KERNEL_CODE void write_sample(Word word, int shift, std::uint8_t* address, float value) {
  if (word == Word::u8) return store(address, static_cast<std::uint8_t>(static_cast<int>(value)));
  if (word == Word::u16) return store(address, static_cast<std::uint16_t>(static_cast<int>(value) << shift));
  if (word == Word::f16) return store(address, half_of(value));
  if (word == Word::bf16) return store(address, bfloat_of(value));
  store(address, value);
}

/// The rounding threshold of an 8x8 Bayer matrix, between 0 and 1. Whole values stay what they are.
CUVIO_KERNEL_CODE float dither_threshold(int x, int y) {
  const auto spread_and_reverse = [](int bits) {
    return (bits & 1) << 4 | (bits & 2) << 1 | (bits & 4) >> 2;
  };
  return (static_cast<float>(spread_and_reverse(x ^ y) << 1 | spread_and_reverse(y)) + 0.5F) / 64;
}

}  // namespace cuvio::detail::kernels
