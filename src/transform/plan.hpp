#pragma once

#include "cuvio/transform.hpp"
#include "transform/geometry.hpp"

namespace cuvio::detail {

/// Where a subsampled chroma sample is, in luma pixels from the centre of the first one that it covers.
struct ChromaOffset {
  double x = 0;
  double y = 0;
};

ChromaOffset offset_of(ChromaSiting siting);

/// All that is decided about one kind of source before a pixel is touched, for the GPU and the CPU alike.
struct Plan {
  PictureDescription source;
  PictureDescription target;
  Geometry geometry;
  Filter filter = Filter::bicubic;

  Color from;  ///< With no unspecified matrix, range or siting.
  Color to;

  bool tone_maps = false;
  bool dithers = false;
  bool clamps = true;           ///< To the sample type's range, which for floating point is 0 to 1.
  bool moves_chroma = false;    ///< Each subsampled chroma sample of the output is one of the source.
  bool adds_to_values = false;  ///< There is an overlay, a mean, a deviation or a source range.
  std::array<float, 2> value_range = {0, 1};

  /// Whether a value means the same colour in the source and in the target, apart from its depth.
  bool keeps_color() const;
  /// Whether the picture's samples are only moved.
  bool only_moves() const;
  bool changes_nothing() const;
};

/// Throws ErrorCode::invalid_argument for options that no source could satisfy.
void validate(const TransformOptions& options);

Plan make_plan(const PictureDescription& source, const TransformOptions& options);

/// Options that make in one launch what `first` and then `second` make of such a source. There are none if
/// `second` does more than to set the format and the colour, or if the picture between the two matters.
std::optional<TransformOptions> joined(const PictureDescription& source, const TransformOptions& first,
                                       const TransformOptions& second);

bool is_float(Sample sample);
bool is_hdr(ColorTransfer transfer);

}  // namespace cuvio::detail
