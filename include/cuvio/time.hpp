#pragma once

#include <cstdint>
#include <limits>

namespace cuvio {

/// A fraction: a time base, a frame rate or an aspect ratio. A numerator of 0 means unknown.
struct Rational {
  int num = 0;
  int den = 1;

  constexpr bool known() const noexcept { return num > 0 && den > 0; }
  constexpr double value() const noexcept { return static_cast<double>(num) / den; }
  constexpr Rational inverse() const noexcept { return {den, num}; }

  friend constexpr bool operator==(Rational a, Rational b) noexcept {
    return std::int64_t{a.num} * b.den == std::int64_t{b.num} * a.den;
  }
};

/// Stands for a timestamp that is not known. Equal to FFmpeg's AV_NOPTS_VALUE.
inline constexpr std::int64_t no_timestamp = std::numeric_limits<std::int64_t>::min();

}  // namespace cuvio
