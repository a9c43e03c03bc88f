#pragma once

#include <cstdint>
#include <vector>

#include "cuvio/frame.hpp"

namespace cuvio::test {

using Bytes = std::vector<std::uint8_t>;

/// A frame's planes one after the other, without row padding.
Bytes bytes_of(const Frame& frame);

/// The reverse of bytes_of(): a frame on the context's device.
Frame frame_from(const Context& context, PixelFormat format, int width, int height, const Bytes& bytes);

Bytes random_bytes(std::size_t count, unsigned seed);

/// In dB, over 8-bit samples; infinite if they are equal. Throws if the sizes differ.
double psnr(const Bytes& a, const Bytes& b);

}  // namespace cuvio::test
