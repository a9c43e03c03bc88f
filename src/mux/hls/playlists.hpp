#pragma once

// The text of HLS playlists (RFC 8216).

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "cuvio/track.hpp"

namespace cuvio::detail {

struct HlsSegment {
  std::string name = {};
  double seconds = 0;  ///< Not used for subtitles, whose one segment lasts as long as the longest track.
  std::uintmax_t bytes = 0;
};

/// One track, as it was written.
struct HlsMedia {
  Track track = {};
  std::string stem = {};    ///< What its files' names begin with.
  std::string codec = {};   ///< See hls_codec_name().
  std::string header = {};  ///< The file that its segments need in front of them, if any.
  std::vector<HlsSegment> segments = {};
  std::int64_t first_number = 0;  ///< Of `segments`. Earlier ones have left a live playlist.

  std::string playlist_name() const { return stem + ".m3u8"; }
};

/// `media` is one of `all`.
std::string media_playlist(const HlsMedia& media, std::span<const HlsMedia> all);

/// The least EXT-X-TARGETDURATION for a segment of this length.
long target_duration(double longest_segment);

/// A player loads it again and again, until it `has_ended`.
std::string live_playlist(const HlsMedia& media, long target, bool has_ended);

/// `folder` is where the media playlists lie, beside this one.
std::string master_playlist(std::span<const HlsMedia> all, const std::string& folder);

}  // namespace cuvio::detail
