#pragma once

// HDR to SDR, by ITU-R BT.2100 (transfer functions), BT.2390 (tone curve) and BT.2408 (reference white).

#include "kernels/jobs.hpp"
#include "kernels/portable.hpp"

namespace cuvio::detail::kernels {

/// The light that becomes SDR's white.
inline constexpr float sdr_white_nits = 203;
/// HLG is relative to its display: this is the reference one's peak.
inline constexpr float hlg_peak_nits = 1000;

namespace pq {
inline constexpr float m1 = 2610.F / 16384;
inline constexpr float m2 = 2523.F / 32;
inline constexpr float c1 = 3424.F / 4096;
inline constexpr float c2 = 2413.F / 128;
inline constexpr float c3 = 2392.F / 128;
}  // namespace pq

CUVIO_KERNEL_CODE float nits_of_pq(float signal) {
  const float root = power(signal, 1 / pq::m2);
  return 10000 * power(quotient(greater(root - pq::c1, 0.F), pq::c2 - pq::c3 * root), 1 / pq::m1);
}

CUVIO_KERNEL_CODE float pq_of_nits(float nits) {
  const float root = power(nits * 1e-4F, pq::m1);
  return power(quotient(pq::c1 + pq::c2 * root, 1 + pq::c3 * root), pq::m2);
}

CUVIO_KERNEL_CODE float scene_light_of_hlg(float signal) {
  if (signal <= 0.5F) return signal * signal * (1.F / 3);
  return (expf((signal - 0.55991073F) * (1 / 0.17883277F)) + 0.28466892F) * (1.F / 12);
}

struct Rgb {
  float at[3];
};

CUVIO_KERNEL_CODE Rgb display_nits(Curve curve, const Rgb& signal) {
  if (curve == Curve::pq)
    return {{nits_of_pq(signal.at[0]), nits_of_pq(signal.at[1]), nits_of_pq(signal.at[2])}};
  const float red = scene_light_of_hlg(signal.at[0]);
  const float green = scene_light_of_hlg(signal.at[1]);
  const float blue = scene_light_of_hlg(signal.at[2]);
  const float gain = hlg_peak_nits * power(0.2627F * red + 0.6780F * green + 0.0593F * blue, 0.2F);
  return {{gain * red, gain * green, gain * blue}};
}

CUVIO_KERNEL_CODE float knee_of(const ToneMapping& tone) { return 1.5F * tone.target_peak - 0.5F; }

/// BT.2390's curve: unchanged up to a knee, and from there a Hermite spline that levels off at SDR's white.
CUVIO_KERNEL_CODE float compressed_nits(const ToneMapping& tone, float nits) {
  if (nits <= tone.knee_nits) return nits;
  const float knee = knee_of(tone);
  const float signal = quotient(pq_of_nits(nits), tone.source_peak);
  if (signal >= 1 || knee >= 1) return sdr_white_nits;
  const float t = quotient(signal - knee, 1 - knee);
  const float spline = ((2 * t - 3) * t * t + 1) * knee + ((t - 2) * t + 1) * t * (1 - knee) +
                       (3 - 2 * t) * t * t * tone.target_peak;
  return nits_of_pq(spline * tone.source_peak);
}

/// From the source's first three components to BT.709 R'G'B' from 0 to 1, for a BT.1886 display.
CUVIO_KERNEL_CODE Rgb tone_mapped(const ToneMapping& tone, const Rgb& input) {
  const auto dot = [](const float* row, const Rgb& v) {
    return row[0] * v.at[0] + row[1] * v.at[1] + row[2] * v.at[2];
  };
  Rgb color;
  CUVIO_UNROLL
  for (int c = 0; c < 3; ++c) color.at[c] = clamped(dot(tone.to_rgb[c], input) + tone.to_rgb[c][3], 0.F, 1.F);
  const Rgb wide = display_nits(tone.curve, color);
  CUVIO_UNROLL
  for (int c = 0; c < 3; ++c) color.at[c] = greater(dot(tone.to_bt709[c], wide), 0.F);
  // One gain for all three keeps the hue.
  const float brightest = greater(greater(color.at[0], color.at[1]), greater(color.at[2], 1e-6F));
  const float gain = quotient(compressed_nits(tone, brightest), brightest * sdr_white_nits);
  CUVIO_UNROLL
  for (float& value : color.at) value = power(lesser(value * gain, 1.F), 1 / 2.4F);
  return color;
}

}  // namespace cuvio::detail::kernels
