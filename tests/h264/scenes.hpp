#pragma once

#include <vector>

#include "cuvio/frame.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {

enum class Content {
  moving,     ///< A textured background and a square that move apart, by fractions of a pixel.
  fast,       ///< The same, at 20 pixels a frame.
  noise,      ///< Each sample is random.
  black,      ///< Flat.
  saturated,  ///< Each sample is 0 or 255, in patches that move.
  fade,       ///< `moving`, from black to full brightness and back in 24 frames.
  cuts,       ///< Another texture each 7 frames.
  flashes,    ///< Noise and black in turn, each for 9 frames.
};

inline constexpr Content all_contents[] = {Content::moving, Content::fast,      Content::noise,
                                           Content::black,  Content::saturated, Content::fade,
                                           Content::cuts,   Content::flashes};

/// A video that is drawn in a moment. The default size is off the grid of macroblocks.
struct Scene {
  Content content = Content::moving;
  int frames = 10;
  int width = 56;
  int height = 38;

  /// As NV12.
  Bytes draw(int index) const;

  std::vector<Frame> on(const Context& context) const;
};

}  // namespace cuvio::test
