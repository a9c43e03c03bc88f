#pragma once

#include <string>
#include <vector>

#include "encode/settings.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Throws ErrorCode::unsupported, and lists the usual ones, if libavcodec has no such video encoder.
const AVCodec& find_encoder(const std::string& name);

/// The software encoders that libavcodec has for the codec, the best first.
std::vector<const AVCodec*> software_encoders(Codec codec);

bool takes_cuda_frames(const AVCodec& codec);

/// Whether there is a software encoder of that name that can code an alpha channel.
bool takes_alpha(const std::string& name);

/// The encoder's pixel format that is nearest to the settings'. With `exact` it must have their chroma
/// subsampling and bit depth, or ErrorCode::unsupported is thrown. Without, it may be one that the library
/// lacks, if no other keeps the colours or the alpha.
AVPixelFormat choose_pixel_format(const AVCodec& codec, const EncodeSettings& settings, bool exact);

}  // namespace cuvio::detail
