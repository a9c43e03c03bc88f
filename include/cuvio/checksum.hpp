#pragma once

#include <string>

#include "cuvio/frame.hpp"
#include "cuvio/track.hpp"

namespace cuvio {

/// The MD5 of a frame's pixels in hexadecimal, as `ffmpeg -f framemd5` gives it: laid out in the FFmpeg pixel
/// format of the `track` that it was decoded from, or planar if it no longer has that track's format.
/// It differs from FFmpeg's where decoding converts: for palettes, YUV with alpha, and subsamplings other
/// than 4:2:0, 4:2:2 and 4:4:4. It waits for the frame, and is safe from any thread.
CUVIO_API std::string md5(const Frame& frame, const Track& track);

}  // namespace cuvio
