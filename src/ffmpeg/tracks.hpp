#pragma once

#include "cuvio/track.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// The part of a track that codec parameters describe.
Track track_of(const AVCodecParameters& parameters, Rational time_base);

Track track_of(AVFormatContext& container, AVStream& stream);

std::vector<Chapter> chapters_of(const AVFormatContext& container);

/// Whether a broadcast has the two tracks in different programs, each of which has a clock of its own.
bool in_other_programs(const AVFormatContext& container, int track, int other);

/// `track.parameters` with the track's own fields written over them.
AvCodecParameters parameters_of(const Track& track);

/// Throws ErrorCode::unsupported if FFmpeg knows no such codec.
AVCodecID codec_id_of(const Track& track);

/// WebM codes alpha as a second video, in the side data of the first one's packets.
bool has_alpha_beside_packets(const Track& track);

}  // namespace cuvio::detail
