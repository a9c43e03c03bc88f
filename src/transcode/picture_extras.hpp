#pragma once

// What a video may carry with its pictures that a transcode loses.

#include "cuvio/packet.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio::detail {

/// Whether the packet has closed captions (ATSC A/53) among its headers.
bool has_captions(const Packet& packet);

/// Whether the track has an alpha channel that such a writer does not code.
bool loses_transparency(const Track& video, const WriterOptions& writer);

}  // namespace cuvio::detail
