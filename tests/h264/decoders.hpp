#pragma once

// Three decoders that share no code. Each takes packets with start codes, gives NV12 pictures in display
// order, and throws at any error.

#include <optional>
#include <vector>

#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {

std::vector<Bytes> decode_with_libavcodec(const Track& track, const std::vector<Packet>& packets);
/// Nothing where a version from 2.4 on has too few buffers for the stream.
std::optional<std::vector<Bytes>> decode_with_openh264(const Track& track,
                                                       const std::vector<Packet>& packets);
std::vector<Bytes> decode_with_nvdec(const Context& context, const Track& track,
                                     const std::vector<Packet>& packets);

}  // namespace cuvio::test
