#pragma once

// What a transform should make, in double precision, straight from the definitions. It takes the plan's
// rectangles and tags from the library, which other tests pin down, and shares no pixel maths with it.

#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <vector>

#include "cuvio/transform.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {

/// The values of one component: codes, or floating-point samples.
struct Samples {
  int width = 0;
  int height = 0;
  std::vector<double> values = {};

  double& at(int x, int y) { return values[static_cast<std::size_t>(y) * width + x]; }
  double at(int x, int y) const { return values[static_cast<std::size_t>(y) * width + x]; }
};

/// Y, U, V or R, G, B, A.
using Components = std::vector<Samples>;

Components components_of(PixelFormat format, int width, int height, const Bytes& bytes);
Components components_of(const Frame& frame);

/// A picture of `value(component, x, y)`, in the layout of bytes_of().
Bytes paint(PixelFormat format, int width, int height, const std::function<double(int, int, int)>& value);

/// Every value is as likely as any other.
Bytes noise(PixelFormat format, int width, int height, std::mt19937& random);

/// Not rounded.
Components reference(const PictureDescription& source, const Components& pixels,
                     const TransformOptions& options);

/// Whether no value is further than `tolerance` from what is wanted.
testing::AssertionResult within(double tolerance, const Components& wanted, const Components& made);

}  // namespace cuvio::test
