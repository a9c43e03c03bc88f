#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cuvio/muxer.hpp"
#include "mux/hls/folder.hpp"
#include "mux/hls/playlists.hpp"

namespace cuvio::detail {

/// Writes one track into an HLS folder: video and audio as fragmented MP4 in segments, subtitles as WebVTT.
class HlsTrack {
 public:
  HlsTrack() = default;
  virtual ~HlsTrack() = default;
  HlsTrack(const HlsTrack&) = delete;
  HlsTrack& operator=(const HlsTrack&) = delete;

  virtual void write(const Packet& packet) = 0;
  virtual HlsMedia finish() = 0;

  /// With the segments that are complete. Those at the front may be taken away, and counted.
  virtual HlsMedia& media() = 0;
};

/// The codecs that HLS players have in common.
bool hls_holds(const Track& track);

/// `number` tells its files from those of other tracks of its kind. `folder` must outlive it.
std::unique_ptr<HlsTrack> open_hls_track(const Track& track, int number, const HlsFolder& folder,
                                         const MuxerOptions& options);

/// Whether a track, or its playlist, could have made a file of this name.
bool is_hls_file_name(std::string_view name);

}  // namespace cuvio::detail
