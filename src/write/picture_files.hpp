#pragma once

// The file formats of PictureWriter. Errors do not name the file.

#include <span>
#include <string>

#include "cuvio/transform.hpp"
#include "ffmpeg/av.hpp"
#include "io/output.hpp"

namespace cuvio::detail {

enum class PictureFileKind { raw, y4m, png, jpeg };

/// The nearest format to `source` that such a file holds. If `is_wanted`, a format that differs in more than
/// its arrangement is refused.
PixelFormat stored_format(PictureFileKind kind, PixelFormat source, bool is_wanted);

std::string y4m_header(const PictureDescription& picture, Rational frame_rate);

/// A PNG or JPEG file's bytes, from a host frame in a stored_format().
AvPacket encode_image(PictureFileKind kind, const Frame& frame);

/// The planes of a host frame, without padding.
void write_planes(const Frame& frame, OutputFile& file);

}  // namespace cuvio::detail
