#pragma once

#include "cuvio/pixel_format.hpp"

namespace cuvio::detail {

/// Where a component's samples are: in which plane, and which of a pixel's samples there.
struct ComponentPlace {
  int plane = 0;
  int offset = 0;
};

struct LayoutTraits {
  const char* name;
  bool is_rgb;
  int components;
  int planes;
  int chroma_shift_x;  ///< Log2 of the subsampling of every plane but the first.
  int chroma_shift_y;
  int channels[max_planes];           ///< Samples per pixel, by plane.
  ComponentPlace places[max_planes];  ///< Of Y, U, V or of R, G, B, A.
};

const LayoutTraits& traits(Layout layout) noexcept;

inline bool has_alpha(PixelFormat format) noexcept { return traits(format.layout).components == 4; }

/// How far a sample's value is shifted up within its word: 6 for u10_msb.
int sample_shift(Sample sample) noexcept;

/// The integer sample type in which decoders deliver `bits` bits: high-aligned, as NVDEC's are.
Sample decoded_sample(int bits) noexcept;

/// The same samples with U and V in planes of their own, and each value in the low bits of its word.
PixelFormat in_planes(PixelFormat format) noexcept;

/// The bytes of a picture without row padding.
std::size_t picture_bytes(PixelFormat format, int width, int height) noexcept;

}  // namespace cuvio::detail
