#pragma once

#include <vector>

#include "cuvio/demuxer.hpp"

namespace cuvio::detail {

/// Completes the audio tracks that start too late for the demuxer to have learnt their formats. If there are
/// any, and the input can seek, this reads as far as their first packets and rewinds.
void describe_late_audio(Demuxer& demuxer, std::vector<Track>& tracks);

}  // namespace cuvio::detail
