#pragma once

#include <cstddef>
#include <string>

#include "cuvio/export.hpp"

namespace cuvio {

/// Which components a picture has, and how they are spread over its planes.
enum class Layout {
  nv12,        ///< 4:2:0 in two planes: Y, then U and V interleaved.
  nv16,        ///< 4:2:2 in two planes: Y, then U and V interleaved.
  yuv420,      ///< Three planes: Y, U, V.
  yuv422,      ///< Three planes: Y, U, V.
  yuv444,      ///< Three planes: Y, U, V.
  gray,        ///< Y alone.
  rgb,         ///< One plane, packed.
  bgr,         ///< One plane, packed.
  rgba,        ///< One plane, packed.
  bgra,        ///< One plane, packed.
  rgb_planar,  ///< Three planes: R, G, B.
  bgr_planar,  ///< Three planes: B, G, R.
  rgba_planar  ///< Four planes: R, G, B, A.
};

/// How one component of one pixel is stored.
enum class Sample {
  u8,
  u10,      ///< In the low bits of 16, as FFmpeg's planar formats have it.
  u12,      ///< In the low bits of 16.
  u10_msb,  ///< In the high bits of 16, as NVDEC and NVENC have it.
  u12_msb,  ///< In the high bits of 16.
  u16,
  f16,
  f32,
  bf16,  ///< The high half of an f32.
};

/// Any layout combines with any sample type.
struct PixelFormat {
  Layout layout = Layout::nv12;
  Sample sample = Sample::u8;

  friend constexpr bool operator==(PixelFormat, PixelFormat) = default;
};

/// The common formats by their usual names.
namespace formats {
inline constexpr PixelFormat nv12{Layout::nv12, Sample::u8};
inline constexpr PixelFormat p010{Layout::nv12, Sample::u10_msb};
inline constexpr PixelFormat p012{Layout::nv12, Sample::u12_msb};
inline constexpr PixelFormat p016{Layout::nv12, Sample::u16};
inline constexpr PixelFormat yuv420p{Layout::yuv420, Sample::u8};
inline constexpr PixelFormat yuv420p10{Layout::yuv420, Sample::u10};
inline constexpr PixelFormat yuv422p{Layout::yuv422, Sample::u8};
inline constexpr PixelFormat yuv444p{Layout::yuv444, Sample::u8};
inline constexpr PixelFormat gray{Layout::gray, Sample::u8};
inline constexpr PixelFormat rgb{Layout::rgb, Sample::u8};
inline constexpr PixelFormat bgr{Layout::bgr, Sample::u8};
inline constexpr PixelFormat rgba{Layout::rgba, Sample::u8};
inline constexpr PixelFormat bgra{Layout::bgra, Sample::u8};
}  // namespace formats

inline constexpr int max_planes = 4;

/// The extent of one plane. Subsampled planes of odd-sized pictures round up.
struct PlaneShape {
  int width = 0;     ///< In pixels of this plane.
  int height = 0;    ///< In rows.
  int channels = 0;  ///< Samples per pixel.
  std::size_t row_bytes = 0;
};

CUVIO_API int plane_count(PixelFormat format) noexcept;
CUVIO_API PlaneShape plane_shape(PixelFormat format, int width, int height, int plane) noexcept;

/// The significant bits of a sample: 10 for both u10 and u10_msb.
CUVIO_API int bit_depth(Sample sample) noexcept;
CUVIO_API int bytes_per_sample(Sample sample) noexcept;

/// The usual name where there is one ("nv12", "p010", "yuv420p"), else "layout:sample" ("rgb_planar:f16").
CUVIO_API std::string to_string(PixelFormat format);

/// Reads what to_string() writes, in either case. The error for an unknown name lists the known ones.
CUVIO_API PixelFormat parse_pixel_format(const std::string& name);

}  // namespace cuvio
