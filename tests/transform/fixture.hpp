#pragma once

#include "cuvio/stream.hpp"
#include "support/contexts.hpp"
#include "transform/reference.hpp"

namespace cuvio::test {

/// Makes frames on the test's context, and transforms them there.
class WithFrames : public OnEachContext {
 protected:
  Frame painted(PixelFormat format, int width, int height, const std::function<double(int, int, int)>& value,
                const Color& color = {}) const {
    Frame frame = frame_from(context(), format, width, height, paint(format, width, height, value));
    frame.appearance.color = color;
    return frame;
  }

  Frame flat(PixelFormat format, int width, int height, std::array<double, 4> values,
             const Color& color = {}) const {
    return painted(
        format, width, height, [&](int component, int, int) { return values[component]; }, color);
  }

  Frame noisy(PixelFormat format, int width, int height) {
    return frame_from(context(), format, width, height, noise(format, width, height, random_));
  }

  Frame transformed(const Frame& source, const TransformOptions& options) const {
    return Transform(context(), options).apply(source, Stream(context()));
  }

 private:
  std::mt19937 random_{7};
};

}  // namespace cuvio::test
