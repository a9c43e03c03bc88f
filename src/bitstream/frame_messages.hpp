#pragma once

// A frame's captions and user data, as they are stored among the headers of its picture.

#include "bitstream/units.hpp"
#include "cuvio/frame.hpp"
#include "cuvio/packet.hpp"

namespace cuvio::detail {

/// Each adds what the packet holds to the frame's.
void read_sei_messages(ByteSpan packet, NalCodec codec, Framing framing, FrameProperties& frame);
void read_mpeg2_captions(ByteSpan packet, FrameProperties& frame);

/// The frame's messages as SEI units, each with its delimiter.
ByteVector sei_units_of(const FrameProperties& frame, NalCodec codec, Framing framing);

/// The packet with these units just before its first slice.
Packet with_sei_units(const Packet& packet, ByteSpan units, NalCodec codec, Framing framing);

}  // namespace cuvio::detail
