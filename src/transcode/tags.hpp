#pragma once

#include <vector>

#include "cuvio/track.hpp"

namespace cuvio::detail {

/// What lies between two times, with `start` as its 0. `end` may be infinite.
std::vector<Chapter> cut_chapters(std::vector<Chapter> chapters, double start, double end);

/// Makes the "timecode" tag, if there is one, that of the frame which is on show so many seconds later,
/// counted at the new rate.
void move_timecode(Tags& tags, double seconds, Rational rate, Rational new_rate);

/// Whether it is QuickTime's track for the timecode or the chapters, which a muxer makes anew from those.
bool is_kept_as_metadata(const Track& track);

}  // namespace cuvio::detail
