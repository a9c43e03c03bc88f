#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cuvio/transform.hpp"

namespace cuvio {

struct PictureWriterOptions {
  /// If unset: for raw frames and Y4M, the first frame's samples in planes (yuv420p for nv12); 8-bit RGB,
  /// RGBA or grey for PNG; and yuv420p for JPEG.
  std::optional<PixelFormat> format = {};

  Rational frame_rate = {};  ///< For Y4M's header. If unknown, it follows from the first frame, or is 25.
  bool upright = true;       ///< None of these files can hold an orientation as a tag.
  ToneMap tone_map = ToneMap::automatic;
  bool overwrite = false;
  std::string input = {};                      ///< A file that is never replaced, by any name.
  std::vector<std::string> other_inputs = {};  ///< More such files.

  bool numbered_files = true;  ///< Without it, a %d in a picture's name is only text.
};

/// Writes frames without a video encoder. The path's ending chooses how:
///
///   .y4m, or "-" for standard output       YUV4MPEG2
///   .yuv, .raw, .bin, or none              the planes, with no header or padding
///   a format's name (.nv12, .rgb, .gray)   the same, in that format
///   .png, .jpg, .jpeg                      a file for each frame, with its number in place of %d or %04d
///
/// In one file all frames have the first one's size, with bars if need be. A file gets its name only when it
/// is whole. One thread at a time may use the writer. Its errors name the file.
class CUVIO_API PictureWriter {
 public:
  explicit PictureWriter(const std::string& path, const PictureWriterOptions& options = {});
  ~PictureWriter();
  PictureWriter(PictureWriter&& other) noexcept;
  PictureWriter& operator=(PictureWriter&& other) noexcept;

  /// The format in which frames of this one are written.
  PixelFormat format_for(PixelFormat source) const;

  /// Whether the output is a single PNG or JPEG file, for which a second frame is an error.
  bool takes_one_frame() const noexcept;

  /// Takes a frame of any context. Its number, unless given, is the count of the frames before it.
  void write(const Frame& frame, std::optional<std::int64_t> number = {});

  /// Completes the output, and describes the last picture written. Without it, files not yet whole are
  /// removed.
  PictureDescription finish();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
