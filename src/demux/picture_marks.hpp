#pragma once

#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio::detail {

/// Whether the track's codec can say inside its pictures how to show them.
bool may_have_picture_marks(const Track& track);

/// Takes the orientation and the stereo views from the track's first packet, where the container gives none.
void read_picture_marks(const Packet& first, Track& track);

}  // namespace cuvio::detail
