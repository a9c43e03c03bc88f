#pragma once

// Weighted prediction, for fades.

#include <array>

#include "h264/group.hpp"

namespace cuvio::detail::h264 {

/// The weights that give a reference's planes the brightness and the contrast of a picture's.
std::array<Weight, 3> weights_between(const Common& common, const PictureSums& picture,
                                      const PictureSums& reference);

/// The same if either frame is known to fade, and else weights that change nothing.
std::array<Weight, 3> fade_between(const Common& common, const Source& picture, const Source& other);

/// How much of a prediction's cost the change of brightness and contrast may account for.
double cost_of_fade(const Common& common, const PictureSums& picture, const PictureSums& reference);

/// Section 8.4.2.3.1: the later reference's share in 64ths, from the distances to the two.
int implicit_share(int before, int after);

}  // namespace cuvio::detail::h264
