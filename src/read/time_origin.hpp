#pragma once

#include "cuvio/demuxer.hpp"

namespace cuvio::detail {

/// What audio has before 0 is its codec's priming, which is not played, unless the video is there too.
double audible_start(const Track& audio, const Track& video);

/// TimeOrigin::player on the file's clock. Nothing may read from the demuxer meanwhile.
double player_start(const Demuxer& demuxer, const Track& video);

}  // namespace cuvio::detail
