#include "h264/weights.hpp"

#include <algorithm>
#include <cmath>

#include "h264/geometry.hpp"

namespace cuvio::detail::h264 {
namespace {

double mean_of(const Common& common, const PictureSums& sums, int plane) {
  return static_cast<double>(sums.samples[plane]) / ((plane == 0 ? 256.0 : 64.0) * macroblocks(common));
}

double deviation_of(const Common& common, const PictureSums& sums) {
  const double mean = mean_of(common, sums, 0);
  const double mean_square = static_cast<double>(sums.luma_squares) / (256.0 * macroblocks(common));
  return std::sqrt(std::max(0.0, mean_square - mean * mean));
}

std::int8_t rounded(double value) {
  return static_cast<std::int8_t>(std::clamp(std::lround(value), -128L, 127L));
}

}  // namespace

std::array<Weight, 3> weights_between(const Common& common, const PictureSums& picture,
                                      const PictureSums& reference) {
  const double deviation = deviation_of(common, reference);
  const double ratio = deviation < 0.5 ? 1 : deviation_of(common, picture) / deviation;
  std::array<Weight, 3> weights;
  for (int plane = 0; plane < 3; ++plane) {
    const double own = mean_of(common, picture, plane);
    const double other = mean_of(common, reference, plane);
    // An offset has 8 bits, which limits the scale.
    const double scale = other < 1 ? ratio : std::clamp(ratio, (own - 127) / other, (own + 127) / other);
    weights[plane].scale = rounded(64 * scale);
    weights[plane].offset = rounded(own - other * weights[plane].scale / 64);
  }
  return weights;
}

std::array<Weight, 3> fade_between(const Common& common, const Source& picture, const Source& other) {
  if (!picture.is_surveyed || !other.is_surveyed || !(picture.fades || other.fades)) return {};
  return weights_between(common, picture.sums, other.sums);
}

double cost_of_fade(const Common& common, const PictureSums& picture, const PictureSums& reference) {
  constexpr double cost_of_one_step = 16;  // Of a macroblock whose pixels are all off by 1.
  const double change = std::abs(mean_of(common, picture, 0) - mean_of(common, reference, 0)) +
                        std::abs(deviation_of(common, picture) - deviation_of(common, reference));
  return change < 0.5 ? 0 : cost_of_one_step * macroblocks(common) * change;
}

int implicit_share(int before, int after) {
  const int near = std::min(2 * before, 127);
  const int span = std::min(2 * (before + after), 127);
  return (near * ((16384 + span / 2) / span) + 32) >> 8;
}

}  // namespace cuvio::detail::h264
