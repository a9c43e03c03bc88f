#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "cuvio/muxer.hpp"
#include "mux/hls/folder.hpp"
#include "mux/hls/playlists.hpp"

namespace cuvio::detail {

/// Keeps the playlists of a live HLS output up to date, and removes its old segments. Each file appears
/// whole, and before any playlist names it. Safe from several threads.
class LivePlaylists {
 public:
  /// The folder must outlive it. Each of the `parts` has a video track.
  LivePlaylists(const std::string& master_path, HlsFolder& folder, const MuxerOptions& options, int parts);

  /// Comes before each track is opened. The first call takes the place of an earlier output.
  void add_track();

  /// Lists the track's segments, if it has a new one, and takes those out of it that have left the window.
  void update(HlsMedia& media, bool has_ended);

 private:
  struct Listed {
    HlsMedia media;
    std::deque<std::string> leaving;  // Players may have read a playlist that still names these.
  };

  void slide(HlsMedia& media, Listed& listed) const;
  void write_master(bool has_ended);

  const std::string master_path_;
  HlsFolder& folder_;
  const bool overwrite_;
  const std::size_t window_;
  const int parts_;

  std::mutex mutex_;
  long target_;
  std::size_t tracks_ = 0;
  std::map<std::string, Listed> listed_;  // By stem.
  std::string master_;
};

}  // namespace cuvio::detail
