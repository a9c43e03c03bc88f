#pragma once

#include <algorithm>
#include <cmath>

#include "cuvio/track.hpp"

namespace cuvio::detail {

/// A frame rate to count and to spend bits by; unknown if there is none to trust. A variable-rate file may
/// claim any, such as its clock's.
inline Rational nominal_rate(const Track& track) {
  const Rational claimed = track.video.frame_rate;
  if (!track.frame_count || track.duration_seconds.value_or(0) < 1) {
    return claimed.value() < 1000 ? claimed : Rational{};
  }
  const double average = static_cast<double>(*track.frame_count) / *track.duration_seconds;
  if (claimed.known() && claimed.value() < 1.5 * average) return claimed;
  return {static_cast<int>(std::lround(std::min(average, 1e6) * 1000)), 1000};
}

}  // namespace cuvio::detail
