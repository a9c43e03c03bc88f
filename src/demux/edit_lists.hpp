#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Puts the packets of an MP4 or QuickTime file with several edits where its edit lists say. libavformat
/// picks the right ones, but starts each edit up to some frames off where there are B-frames, and plays the
/// start of the track during a pause between two edits.
class EditLists {
 public:
  /// For a container that has just been opened. Of other kinds, and of pipes, it changes nothing.
  explicit EditLists(AVFormatContext& container);

  /// False for a packet that is not to be passed on.
  bool place(AVPacket& packet) const;

 private:
  /// In the track's ticks.
  struct Edit {
    std::int64_t start = 0;
    std::int64_t duration = 0;
    std::int64_t media_start = 0;  ///< Negative for a pause.
  };

  struct EditedTrack {
    std::vector<Edit> edits = {};
    bool is_video = false;
    bool has_pause = false;
    std::int64_t reach = 0;                                         ///< libavformat is never further off.
    std::unordered_map<std::int64_t, std::int64_t> media_dts = {};  ///< By position.
  };

  void read_edits(const AVFormatContext& container);
  void read_media_times(const AVFormatContext& container);
  static void place_picture(const EditedTrack& track, AVPacket& packet);

  std::map<int, EditedTrack> tracks_;
};

}  // namespace cuvio::detail
