#pragma once

// Weighted prediction, for fades.

#include <array>

#include "h264/jobs.hpp"

namespace cuvio::detail::h264 {

/// The weights that give a reference's planes the brightness and the contrast of a picture's.
std::array<Weight, 3> weights_between(const Common& common, const PictureSums& picture,
                                      const PictureSums& reference);

/// How much of a prediction's cost the change of brightness and contrast may account for.
double cost_of_fade(const Common& common, const PictureSums& picture, const PictureSums& reference);

/// Section 8.4.2.3.1: the later reference's share in 64ths, from the distances to the two.
int implicit_share(int before, int after);

}  // namespace cuvio::detail::h264
