#pragma once

#include <optional>

#include "cuvio/pixel_format.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// FFmpeg's format with the same samples, or AV_PIX_FMT_NONE. See av_plane() for the order of the planes.
AVPixelFormat to_av(PixelFormat format);

/// The format with the same samples, if there is one.
std::optional<PixelFormat> from_av(AVPixelFormat format);

/// Which of an AVFrame's planes holds plane `plane`. FFmpeg keeps planar RGB as G, B, R.
int av_plane(PixelFormat format, int plane);

/// The format in which every decoder delivers video that FFmpeg stores as `format`. For YUV it is NVDEC's.
PixelFormat decoded_format(AVPixelFormat format);

/// Whether the two formats hold the same components at the same sizes and depth, however arranged.
bool same_samples(AVPixelFormat av_format, PixelFormat format);

/// True for the "yuvj" formats, which imply full range.
bool implies_full_range(AVPixelFormat format);

/// The library has no such format, and keeps these pictures as RGBA.
bool is_yuv_with_alpha(AVPixelFormat format);

}  // namespace cuvio::detail
