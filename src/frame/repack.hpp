#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "cuvio/frame.hpp"

namespace cuvio::detail {

/// The samples of one component (Y, U, V, R, G, B or A) of a picture in host memory.
struct ComponentView {
  std::uint8_t* data = nullptr;
  std::ptrdiff_t pitch = 0;
  int width = 0;
  int height = 0;
  int step = 1;   ///< In samples, from one pixel to the next.
  int bytes = 1;  ///< Per sample: 1 or 2.
  int shift = 0;  ///< Of the value within its sample.
};

ComponentView component_of(const FrameAccess& pixels, PixelFormat format, int component);
/// `plane` is the one that holds the component.
ComponentView component_of(const Plane& plane, PixelFormat format, int component);

/// Copies a component between views of one size and bit depth. No value changes.
void repack(const ComponentView& source, const ComponentView& target);

}  // namespace cuvio::detail
