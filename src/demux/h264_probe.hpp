#pragma once

// libavformat learns an H.264 track's format by decoding a whole picture in software, which takes about as
// long as NVDEC takes for a second of video. MP4 tells all the rest by itself, so there the headers alone are
// read.

#include "cuvio/packet.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

bool headers_suffice(const AVFormatContext& container, const AVStream& stream);

/// Completes the parameters from the headers that `packet` activates. Returns false if it has no picture.
bool read_h264_headers(AVCodecParameters& parameters, const Packet& packet);

}  // namespace cuvio::detail
