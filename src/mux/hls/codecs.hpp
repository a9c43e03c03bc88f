#pragma once

#include <string>
#include <string_view>

#include "cuvio/track.hpp"

namespace cuvio::detail {

/// The codec with its profile and level, as RFC 6381 writes it: "avc1.64001f". `header` is the MP4 header
/// that was written for the track, where the codec's configuration has one form. Empty if that does not tell.
std::string hls_codec_name(const Track& track, std::string_view header);

}  // namespace cuvio::detail
