#pragma once

#include "encode/session.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Calls avcodec_open2(), and returns its status.
int open_encoder(AVCodecContext& encoder, AvDictionary& options);

/// The track that an open encoder makes.
Track track_of(const AVCodecContext& encoder, Rational time_base);

/// The next packet that is ready, labelled with `time_base`.
std::optional<Packet> receive_packet(AVCodecContext& encoder, Rational time_base);

/// Sends a frame, or null for the end, and appends the packets that are ready.
void encode_frame(AVCodecContext& encoder, const AVFrame* frame, Rational time_base, PacketQueue& packets);

}  // namespace cuvio::detail
