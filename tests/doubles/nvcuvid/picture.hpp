#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "common/libav.hpp"
#include "nvcuvid/nvcuvid_double.hpp"

namespace cuvio::doubles::nvcuvid {

/// What the parser hands the decoder in place of a bitstream: the picture, which libavcodec has decoded.
struct Picture : std::enable_shared_from_this<Picture> {
  Libav<AVFrame> frame;
  CUVIDEOFORMAT format{};
  bool damaged = false;
  bool displayed = false;

  void attach_to(CUVIDPICPARAMS& parameters);
  /// Null if the parameters did not come from the parser.
  static std::shared_ptr<Picture> attached_to(const CUVIDPICPARAMS& parameters);
};

/// The layout of a mapped picture: planes of `height` rows, one after another.
struct Surface {
  explicit Surface(const CUVIDDECODECREATEINFO& info);

  bool planar;
  std::size_t sample_bytes;
  std::size_t width;
  std::size_t height;
  std::size_t pitch;
  std::size_t bytes;
};

/// Crops, scales and lays out a picture as the decoder was told to.
std::vector<std::uint8_t> post_process(const Picture& picture, const CUVIDDECODECREATEINFO& info);

}  // namespace cuvio::doubles::nvcuvid
