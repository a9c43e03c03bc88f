#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "cuvio/packet.hpp"

namespace cuvio::detail {

/// NaN for no_timestamp.
inline double to_seconds(std::int64_t ticks, Rational time_base) {
  return ticks == no_timestamp ? NAN : static_cast<double>(ticks) * time_base.value();
}

/// The nearest tick. Damaged files can hold any number, so it is bounded such that sums do not overflow.
inline std::int64_t to_ticks(double seconds, Rational time_base) {
  const double ticks = seconds / time_base.value();
  return std::isnan(ticks) ? 0 : std::llround(std::clamp(ticks, -0x1p61, 0x1p61));
}

inline double start_of(const Packet& packet) {
  return to_seconds(packet.pts != no_timestamp ? packet.pts : packet.dts, packet.time_base);
}

inline double end_of(const Packet& packet) {
  return start_of(packet) + to_seconds(packet.duration, packet.time_base);
}

inline void shift(std::int64_t& ticks, Rational time_base, double seconds) {
  constexpr std::int64_t max_ticks = std::int64_t{1} << 62;
  if (ticks != no_timestamp) ticks = std::clamp(ticks, -max_ticks, max_ticks) + to_ticks(seconds, time_base);
}

inline void shift(Packet& packet, double seconds) {
  shift(packet.pts, packet.time_base, seconds);
  shift(packet.dts, packet.time_base, seconds);
}

}  // namespace cuvio::detail
