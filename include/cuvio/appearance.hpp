#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "cuvio/export.hpp"
#include "cuvio/time.hpp"

namespace cuvio {

// The next three hold ITU-T H.273 code points, as bitstreams and FFmpeg do. Values without a name here are
// carried along too.
enum class ColorMatrix { rgb = 0, bt709 = 1, unspecified = 2, bt470bg = 5, bt601 = 6, bt2020 = 9 };
enum class ColorPrimaries { bt709 = 1, unspecified = 2, bt470bg = 5, bt601 = 6, bt2020 = 9, display_p3 = 12 };
enum class ColorTransfer { bt709 = 1, unspecified = 2, bt601 = 6, linear = 8, srgb = 13, pq = 16, hlg = 18 };

enum class ColorRange { unspecified, limited, full };

/// FFmpeg's names ("bt709", "smpte2084"), but "unspecified", "limited" and "full".
CUVIO_API std::string to_string(ColorMatrix matrix);
CUVIO_API std::string to_string(ColorPrimaries primaries);
CUVIO_API std::string to_string(ColorTransfer transfer);
CUVIO_API std::string to_string(ColorRange range);

/// Where a subsampled chroma sample sits among the luma samples that it covers.
enum class ChromaSiting { unspecified, left, center, top_left, top, bottom_left, bottom };

/// What sample values mean.
struct Color {
  ColorMatrix matrix = ColorMatrix::unspecified;
  ColorPrimaries primaries = ColorPrimaries::unspecified;
  ColorTransfer transfer = ColorTransfer::unspecified;
  ColorRange range = ColorRange::unspecified;
  ChromaSiting siting = ChromaSiting::unspecified;

  friend bool operator==(const Color&, const Color&) = default;
};

/// How to show the stored picture: turn it clockwise by `rotation`, then mirror left and right.
struct Orientation {
  int rotation = 0;  ///< 0, 90, 180 or 270 degrees.
  bool mirror = false;

  friend bool operator==(const Orientation&, const Orientation&) = default;
};

/// Columns and rows at the edges of the stored picture that are not to be shown: a container's crop, such as
/// QuickTime's clean aperture. They are cut off before the picture is turned.
struct Margins {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;

  friend bool operator==(const Margins&, const Margins&) = default;
};

enum class FieldOrder { progressive, top_first, bottom_first };

/// A CIE 1931 colour coordinate.
struct Chromaticity {
  double x = 0;
  double y = 0;

  friend bool operator==(const Chromaticity&, const Chromaticity&) = default;
};

/// The display on which HDR video was graded (SMPTE ST 2086).
struct MasteringDisplay {
  std::array<Chromaticity, 3> primaries = {};  ///< Red, green, blue.
  Chromaticity white_point = {};
  double min_nits = 0;
  double max_nits = 0;

  friend bool operator==(const MasteringDisplay&, const MasteringDisplay&) = default;
};

/// The brightest pixel (MaxCLL) and the brightest frame (MaxFALL) of HDR video.
struct ContentLight {
  int max_nits = 0;
  int max_average_nits = 0;

  friend bool operator==(const ContentLight&, const ContentLight&) = default;
};

struct HdrMetadata {
  std::optional<MasteringDisplay> mastering_display = {};
  std::optional<ContentLight> content_light = {};

  friend bool operator==(const HdrMetadata&, const HdrMetadata&) = default;
};

/// How a picture holds a view for each eye. Values without a name are FFmpeg's AVStereo3DType.
enum class StereoPacking { side_by_side = 1, top_bottom = 2, frame_sequence = 3 };

struct StereoViews {
  StereoPacking packing = StereoPacking::side_by_side;
  bool right_first = false;

  friend bool operator==(const StereoViews&, const StereoViews&) = default;
};

enum class Projection { equirectangular = 0, cubemap = 1, equirectangular_part = 2 };

/// How 360-degree video is laid on a sphere, as in Google's Spherical Video V2.
struct Sphere {
  Projection projection = Projection::equirectangular;
  double yaw = 0;  ///< In degrees, as are the next two.
  double pitch = 0;
  double roll = 0;

  /// The share of the whole sphere that a part lacks at its left, top, right and bottom, in units of 2^-32.
  std::array<std::uint32_t, 4> bounds = {};

  std::uint32_t padding = 0;  ///< Pixels around each face of a cube.

  friend bool operator==(const Sphere&, const Sphere&) = default;
};

/// All that a player needs, beside the pixels, to show a picture as it was meant.
struct Appearance {
  Color color = {};
  Rational pixel_aspect = {1, 1};  ///< A stored pixel's width over its height.
  Orientation orientation = {};
  FieldOrder field_order = FieldOrder::progressive;
  HdrMetadata hdr = {};
  Margins margins = {};

  /// A Transform keeps these two unless it crops, turns or adds bars.
  std::optional<StereoViews> stereo = {};
  std::optional<Sphere> sphere = {};

  friend bool operator==(const Appearance&, const Appearance&) = default;
};

}  // namespace cuvio
