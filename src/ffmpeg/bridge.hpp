#pragma once

// What the files behind cuvio/ffmpeg.hpp share.

#include <vector>

#include "cuvio/ffmpeg.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Another reference to the same buffer.
inline ffmpeg::BufferPtr share(const AVBufferRef& buffer) {
  return ffmpeg::BufferPtr(allocated(av_buffer_ref(&buffer)));
}

inline AVHWFramesContext& frames_context_of(const AVBufferRef& buffer) {
  return *reinterpret_cast<AVHWFramesContext*>(buffer.data);
}

/// FFmpeg's formats that describe the same bytes as `format`, the most exact first.
std::vector<AVPixelFormat> av_views_of(PixelFormat format);

}  // namespace cuvio::detail
