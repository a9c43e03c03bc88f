#pragma once

#include "kernels/jobs.hpp"
#include "kernels/portable.hpp"

namespace cuvio::detail::kernels {

/// The `axis.taps` source pixels from `start` on, which make one output.
struct Window {
  int start;
  float offset;  ///< Of `start` from the output's position.
};

/// The source pixels that several outputs read.
struct alignas(8) Span {
  int start;
  int count;
};

CUVIO_KERNEL_CODE Window window_of(const Axis& axis, int output) {
  const std::int64_t position = axis.origin + axis.step * output;
  int whole = static_cast<int>(position >> position_bits);
  float fraction =
      static_cast<float>(static_cast<int>(position >> (position_bits - 23)) & 0x7fffff) * 0x1p-23F;
  // Chroma that is sited to one side may be asked for beyond the plane's edge.
  if (const int nearest = whole + (fraction >= 0.5F ? 1 : 0); nearest < axis.first || nearest > axis.last) {
    whole = nearest < axis.first ? axis.first - 1 : axis.last;
    fraction = 0.5F;
  }
  const int wanted = whole + 1 + static_cast<int>(floorf(fraction - axis.radius));
  const int start = clamped(wanted, axis.first, axis.last + 1 - axis.taps);
  return {start, static_cast<float>(start - whole) - fraction};
}

CUVIO_KERNEL_CODE float catmull_rom(float x) {
  const float inner = (1.5F * x - 2.5F) * x * x + 1;
  const float outer = ((-0.5F * x + 2.5F) * x - 4) * x + 2;
  return x < 1 ? inner : x < 2 ? outer : 0;
}

CUVIO_KERNEL_CODE float lanczos(float x) {
  if (x < 1e-4F) return 1;
  constexpr float pi_squared_over_3 = 3.28986813F;
  return x < 3 ? quotient(sin_pi(x) * sin_pi(x * (1.F / 3)), pi_squared_over_3 * x * x) : 0;
}

/// Calls `visit(tap, weight)` for each of a window's taps. The caller divides the weights by their sum, which
/// also makes up for what the picture's edge cuts off.
template <class Visit>
CUVIO_KERNEL_CODE void for_each_weight(const Axis& axis, const Window& window, Visit visit) {
  const int taps = axis.taps;
  const float narrowing = axis.narrowing;
  const float radius = axis.radius;
  const auto sample = [&](auto kernel) {
    float offset = window.offset;
    CUVIO_NO_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      visit(tap, kernel(fabsf(offset)));
      offset += 1;
    }
  };
  if (taps == 1) {
    visit(0, 1.F);
  } else if (axis.kernel == Kernel::catmull_rom) {
    sample([&](float distance) { return catmull_rom(distance * narrowing); });
  } else if (axis.kernel == Kernel::lanczos) {
    sample([&](float distance) { return lanczos(distance * narrowing); });
  } else {
    // A triangle falls to 0 over its whole radius, and a box over the one pixel that its edge cuts.
    const float slope = axis.kernel == Kernel::box ? 1 : narrowing;
    sample([&](float distance) { return clamped((radius - distance) * slope, 0.F, 1.F); });
  }
}

}  // namespace cuvio::detail::kernels
