#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "cuvio/frame.hpp"

namespace cuvio {

/// How samples are interpolated. All but `nearest` widen when they shrink a picture, so that it does not
/// alias.
enum class Filter {
  nearest,
  bilinear,
  bicubic,  ///< Catmull-Rom, as in Pillow and in PyTorch's antialiased resize.
  lanczos,  ///< Three lobes.
  area,     ///< The mean of what a pixel covers; bilinear when enlarging.
};

/// What to do when a width and a height are both given, and the picture has another shape.
enum class Fit {
  stretch,    ///< Use all of both. The output's pixel aspect records the distortion.
  inside,     ///< Keep the shape: the output is the largest that fits within that size.
  fill,       ///< Keep the shape and cut off what sticks out, evenly on both sides.
  letterbox,  ///< Keep the shape and add bars, evenly on both sides.
};

/// When HDR (PQ or HLG) is mapped to SDR BT.709. SDR video is never changed by it.
enum class ToneMap {
  automatic,  ///< When YUV becomes RGB, or deeper samples become 8 bits.
  on,
  off,
};

struct Rect {
  /// As a crop's `x` or `y`: in the middle, or one pixel before it, so that the number is even.
  static constexpr int centered = std::numeric_limits<int>::min();

  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;

  friend bool operator==(const Rect&, const Rect&) = default;
};

/// A picture, such as a logo, that is blended over the output by its alpha, which is not premultiplied.
struct Overlay {
  Frame picture = {};  ///< In any format, in host memory or on the Transform's GPU. It is copied.

  /// Output pixels from the left and top edges. Negative values count from the right and bottom, where -1
  /// touches the edge.
  int x = 0;
  int y = 0;
  float opacity = 1;
};

/// A description of the wanted picture. The defaults keep the source's, turned upright.
///
/// The steps act as if in this order: upright, crop, turn, resize, colour, overlay, normalise.
struct TransformOptions {
  /// With one side given the other follows the display aspect ratio; with neither the size stays.
  int width = 0;
  int height = 0;
  std::optional<PixelFormat> format = {};

  /// Cuts off the frame's Margins and turns it as its Orientation says. If false, both are passed on as tags;
  /// the margins only as long as no other option changes the picture's size or turns it.
  bool upright = true;

  Fit fit = Fit::stretch;
  Filter filter = Filter::bicubic;

  /// Sides that are not given become multiples of this: a derived side is rounded, and a kept side loses its
  /// last rows or columns. 4:2:0 encoders need 2.
  int align = 1;

  /// The shape of the output's pixels wherever the picture's shape is kept.
  Rational pixel_aspect = {1, 1};

  std::optional<Rect> crop = {};  ///< In pixels of the upright picture.
  Orientation turn = {};          ///< A further rotation and mirroring.

  /// The colour of Fit::letterbox's bars: red, green and blue from 0 to 1.
  std::array<float, 3> background = {0, 0, 0};

  /// Of the output. Unspecified ones follow the source, except that YUV made from RGB has limited range, and
  /// RGB and grey made from anything else have full range.
  ColorMatrix matrix = ColorMatrix::unspecified;
  ColorRange range = ColorRange::unspecified;
  ChromaSiting siting = ChromaSiting::unspecified;

  /// Its specified fields override the source's tags. What is still unknown is guessed: see guess_color().
  Color source_color = {};

  ToneMap tone_map = ToneMap::automatic;

  /// Hides banding with an ordered pattern when bits are dropped.
  bool dither = true;

  /// Floating-point outputs hold (value - mean) / deviation, with values from 0 to 1. Both are in the order
  /// red, green, blue, whatever the layout's.
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {1, 1, 1};

  std::optional<Overlay> overlay = {};

  /// The values that stand for 0 and 1 in a floating-point source, such as {-1, 1} for a model's output.
  std::array<float, 2> value_range = {0, 1};
};

/// A picture without its pixels.
struct PictureDescription {
  PixelFormat format = {};
  int width = 0;
  int height = 0;
  Appearance appearance = {};

  friend bool operator==(const PictureDescription&, const PictureDescription&) = default;
};

CUVIO_API PictureDescription description_of(const Frame& frame);

/// The picture's colour tags, with the matrix, range and siting filled in as players do: BT.2020 with those
/// primaries or with HDR, else BT.709 above standard definition (a long side from 1280, or a short one over
/// 576), else BT.601; limited range for YUV, and full for RGB and grey; chroma sited left.
CUVIO_API Color guess_color(const PictureDescription& picture);

/// Makes frames of the wanted kind from frames of any kind: on a GPU in one kernel launch, on the caller's
/// stream. Sources may differ from call to call, and those in host memory are uploaded. Outputs keep the
/// source's timing and are tagged with what they hold. Safe from several threads at once.
class CUVIO_API Transform {
 public:
  /// Throws ErrorCode::invalid_argument for options that no source could satisfy.
  Transform(const Context& context, const TransformOptions& options);
  ~Transform();
  Transform(Transform&& other) noexcept;
  Transform& operator=(Transform&& other) noexcept;

  /// What apply() makes of such a source.
  PictureDescription describe(const PictureDescription& source) const;

  /// Queues the work on `stream` and returns a pooled frame; or `source` itself, if nothing would change.
  Frame apply(const Frame& source, CUstream stream) const;

  /// Writes into `target`, which has the size and format that describe() gives, and other pixels than
  /// `source`.
  void apply(const Frame& source, Frame& target, CUstream stream) const;

  /// Writes a batch into the caller's memory on the context's device, in one launch: picture after picture
  /// and plane after plane, with no padding. A planar format thus gives an NCHW tensor, and a packed one
  /// NHWC. The sources may differ in everything, as long as their outputs have one size and format. Throws
  /// ErrorCode::invalid_argument if they do not, or need more than `tensor_bytes`.
  void apply(std::span<const Frame> sources, void* tensor, std::size_t tensor_bytes, CUstream stream) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
