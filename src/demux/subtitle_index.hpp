#pragma once

#include <optional>

#include "demux/iso_boxes.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// The time to seek to, in order to get every subtitle that is on show at `seconds`. Nothing if the
/// container's index does not tell. The input must be able to seek.
std::optional<double> start_of_subtitles_at(const AVFormatContext& container, double seconds);

/// The same from a Matroska file's bytes, in its ticks. libavformat does not pass on its cues' durations.
std::optional<std::int64_t> start_of_matroska_subtitles_at(const ReadAt& read, std::int64_t time);

}  // namespace cuvio::detail
