#include "transform/color_matrix.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "frame/layout_traits.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {
namespace {

using Row = std::array<double, 3>;

Affine linear(const Row& first, const Row& second, const Row& third) {
  Affine map;
  for (int column = 0; column < 3; ++column) {
    map.rows[0][column] = first[column];
    map.rows[1][column] = second[column];
    map.rows[2][column] = third[column];
  }
  return map;
}

/// Of a map that linear() made.
Affine inverse(const Affine& map) {
  const auto cofactor = [&](int row, int column) {
    const auto at = [&](int down, int right) { return map.rows[(row + down) % 3][(column + right) % 3]; };
    return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
  };
  double determinant = 0;
  for (int column = 0; column < 3; ++column) determinant += map.rows[0][column] * cofactor(0, column);
  Affine inverted;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column)
      inverted.rows[column][row] = cofactor(row, column) / determinant;
  }
  return inverted;
}

Affine luma_and_differences(double red, double blue) {
  const double green = 1 - red - blue;
  return linear({red, green, blue}, {-red / (2 - 2 * blue), -green / (2 - 2 * blue), 0.5},
                {0.5, -green / (2 - 2 * red), -blue / (2 - 2 * red)});
}

/// From R'G'B' to the three components, by the code points of ITU-T H.273.
Affine components_from_rgb(PixelFormat format, ColorMatrix matrix) {
  if (traits(format.layout).is_rgb) return {};
  switch (static_cast<int>(matrix)) {
    case 0:
      return linear({0, 1, 0}, {0, 0, 1}, {1, 0, 0});
    case 1:
      return luma_and_differences(0.2126, 0.0722);
    case 4:  // FCC
      return luma_and_differences(0.30, 0.11);
    case 3:  // Reserved, and written by some cameras.
    case 5:
    case 6:
      return luma_and_differences(0.299, 0.114);
    case 7:  // SMPTE 240M
      return luma_and_differences(0.212, 0.087);
    case 8:  // YCgCo
      return linear({0.25, 0.5, 0.25}, {-0.25, 0.5, -0.25}, {0.5, 0, -0.5});
    case 9:
      return luma_and_differences(0.2627, 0.0593);
    default:
      fail(ErrorCode::unsupported,
           "cannot convert colours with matrix {} of ITU-T H.273; keep the video in YUV, or override the tag",
           static_cast<int>(matrix));
  }
}

/// A component's value is `zero` + `span` * signal, where the signal runs from 0 to 1, or from -0.5 to 0.5.
struct Levels {
  double zero;
  double span;
};

Levels levels_of(PixelFormat format, const Color& color, int component) {
  const double full = full_scale(format.sample);
  const double step = is_float(format.sample) ? 1.0 / 255 : (full + 1) / 256;  // One 8-bit code.
  const bool is_chroma = (component == 1 || component == 2) && color.matrix != ColorMatrix::rgb;
  if (color.range == ColorRange::full || component == 3) return {is_chroma ? 128 * step : 0, full};
  return is_chroma ? Levels{128 * step, 224 * step} : Levels{16 * step, 219 * step};
}

Affine signals_from_words(PixelFormat format, const Color& color) {
  Affine map;
  for (int index = 0; index < 4; ++index) {
    const Levels levels = levels_of(format, color, index);
    const bool present = index < traits(format.layout).components;
    map.rows[index][index] = present ? 1 / (levels.span * (1 << sample_shift(format.sample))) : 0;
    map.rows[index][4] = present ? -levels.zero / levels.span : index == 3 ? 1 : 0;
  }
  return map;
}

Affine values_from_signals(PixelFormat format, const Color& color) {
  Affine map;
  for (int index = 0; index < 4; ++index) {
    const Levels levels = levels_of(format, color, index);
    map.rows[index][index] = levels.span;
    map.rows[index][4] = levels.zero;
  }
  return map;
}

/// From linear RGB to CIE XYZ, with D65 as white.
Affine xyz_from(const std::array<Chromaticity, 3>& primaries) {
  const auto [red, green, blue] = primaries;
  const Affine unscaled = linear({red.x, green.x, blue.x}, {red.y, green.y, blue.y},
                                 {1 - red.x - red.y, 1 - green.x - green.y, 1 - blue.x - blue.y});
  const auto scale = inverse(unscaled)({0.3127 / 0.3290, 1, (1 - 0.3127 - 0.3290) / 0.3290, 0});
  return unscaled * linear({scale[0], 0, 0}, {0, scale[1], 0}, {0, 0, scale[2]});
}

}  // namespace

std::array<double, 4> Affine::operator()(const std::array<double, 4>& value) const {
  std::array<double, 4> result{};
  for (int row = 0; row < 4; ++row) {
    result[row] = rows[row][4];
    for (int column = 0; column < 4; ++column) result[row] += rows[row][column] * value[column];
  }
  return result;
}

Affine operator*(const Affine& second, const Affine& first) {
  Affine product;
  for (int row = 0; row < 4; ++row) {
    for (int column = 0; column < 5; ++column) {
      double sum = column == 4 ? second.rows[row][4] : 0;
      for (int inner = 0; inner < 4; ++inner) sum += second.rows[row][inner] * first.rows[inner][column];
      product.rows[row][column] = std::abs(sum) < 1e-10 ? 0 : sum;
    }
  }
  return product;
}

double full_scale(Sample sample) { return is_float(sample) ? 1 : (1 << bit_depth(sample)) - 1; }

Affine to_rgba(PixelFormat format, const Color& color) {
  return inverse(components_from_rgb(format, color.matrix)) * signals_from_words(format, color);
}

Affine from_rgba(PixelFormat format, const Color& color) {
  return values_from_signals(format, color) * components_from_rgb(format, color.matrix);
}

std::array<double, 4> background_values(PixelFormat format, const Color& color,
                                        const std::array<float, 3>& rgb) {
  std::array<double, 4> values = from_rgba(format, color)({rgb[0], rgb[1], rgb[2], 1});
  if (is_float(format.sample)) return values;
  for (double& value : values) value = std::min(std::round(value), full_scale(format.sample));
  return values;
}

Affine conversion(PixelFormat source, const Color& from, PixelFormat target, const Color& to) {
  if (from.matrix == to.matrix && traits(source.layout).is_rgb == traits(target.layout).is_rgb) {
    return values_from_signals(target, to) * signals_from_words(source, from);
  }
  return from_rgba(target, to) * to_rgba(source, from);
}

Affine to_bt709_primaries(ColorPrimaries primaries) {
  constexpr std::array<Chromaticity, 3> bt709{{{0.640, 0.330}, {0.300, 0.600}, {0.150, 0.060}}};
  constexpr std::array<Chromaticity, 3> p3{{{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}}};
  constexpr std::array<Chromaticity, 3> bt2020{{{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}}};
  if (primaries == ColorPrimaries::bt709) return {};
  return inverse(xyz_from(bt709)) * xyz_from(primaries == ColorPrimaries::display_p3 ? p3 : bt2020);
}

}  // namespace cuvio::detail
