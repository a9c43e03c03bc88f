#pragma once

// The file formats of PictureWriter. Errors do not name the file.

#include <span>
#include <string>

#include "container/mux_output.hpp"
#include "cuvio/transform.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

enum class PictureFileKind { raw, y4m, png, jpeg };

/// The nearest format to `source` that such a file holds. If `is_wanted`, a format that differs in more than
/// its arrangement is refused.
PixelFormat stored_format(PictureFileKind kind, PixelFormat source, bool is_wanted);

std::string y4m_header(const PictureDescription& picture, Rational frame_rate);

/// A PNG or JPEG file's bytes, from a host frame in a stored_format().
AvPacket encode_image(PictureFileKind kind, const Frame& frame);

/// An OutputFile that is open for writing.
class PictureFile {
 public:
  PictureFile(const std::string& path, bool overwrite);

  void write(std::span<const std::uint8_t> bytes);
  void write(std::string_view text);
  /// The planes of a host frame, without padding.
  void write(const Frame& frame);
  void commit();

 private:
  static void close(AVIOContext** io) { avio_closep(io); }

  OutputFile file_;
  AvPtr<AVIOContext, close> io_;
};

}  // namespace cuvio::detail
