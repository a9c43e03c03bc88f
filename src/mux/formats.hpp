#pragma once

#include <string>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// The format with this name or extension, in either case. The error for another lists the usual ones.
const AVOutputFormat& output_format(const std::string& name);

/// Whether it is one of `words`, which spaces set apart.
bool listed(std::string_view word, std::string_view words);

/// MP4, QuickTime and their relatives, which one FFmpeg muxer writes.
bool is_iso_media(const AVOutputFormat& format);

/// Whether players can be expected to read such a track from this format.
bool format_holds(const AVOutputFormat& format, TrackKind kind, const std::string& codec);

}  // namespace cuvio::detail
