#pragma once

#include <array>

#include "cuvio/appearance.hpp"
#include "cuvio/pixel_format.hpp"

namespace cuvio::detail {

/// An affine map of four components: each row holds four factors and then a constant.
struct Affine {
  std::array<std::array<double, 5>, 4> rows = {
      {{1, 0, 0, 0, 0}, {0, 1, 0, 0, 0}, {0, 0, 1, 0, 0}, {0, 0, 0, 1, 0}}};

  std::array<double, 4> operator()(const std::array<double, 4>& value) const;
};

/// `second` after `first`. What differs from 0 only by rounding is 0.
Affine operator*(const Affine& second, const Affine& first);

/// The largest value of a sample type; 1 for floating point.
double full_scale(Sample sample);

/// From a format's components (Y, U, V or R, G, B, A), as their words hold them, to R'G'B'A from 0 to 1.
/// Throws ErrorCode::unsupported for a matrix that is not linear.
Affine to_rgba(PixelFormat format, const Color& color);

/// From R'G'B'A to a format's values, before they are shifted within their words.
Affine from_rgba(PixelFormat format, const Color& color);

/// The values that a format stores for an opaque colour.
std::array<double, 4> background_values(PixelFormat format, const Color& color,
                                        const std::array<float, 3>& rgb);

/// from_rgba() after to_rgba(). With one matrix on both sides it may be of any kind.
Affine conversion(PixelFormat source, const Color& from, PixelFormat target, const Color& to);

/// From linear light in these primaries to BT.709's. Unknown ones count as BT.2020's, as HDR video has them.
Affine to_bt709_primaries(ColorPrimaries primaries);

}  // namespace cuvio::detail
