#pragma once

#include "cuvio/appearance.hpp"
#include "cuvio/frame.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Before FFmpeg 6.1 only a stream or a frame has orientation and HDR metadata, and parameters do not.
Appearance appearance_of(const AVCodecParameters& parameters);
Appearance appearance_of(const AVStream& stream);
Appearance appearance_of(const AVFrame& frame);

void describe(AVCodecParameters& parameters, const Appearance& appearance);
void describe(AVStream& stream, const Appearance& appearance);
void describe(AVFrame& frame, const Appearance& appearance);

/// Colour, aspect ratio and field order, for an encoder that is about to open.
void describe(AVCodecContext& encoder, const Appearance& appearance);

FrameProperties properties_of(const AVFrame& frame, Rational time_base);
void describe(AVFrame& frame, const FrameProperties& properties);

}  // namespace cuvio::detail
