#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "demux/input_kind.hpp"
#include "demux/structure.hpp"

namespace cuvio::detail {

/// Tells from a container's structure what libavformat passes over in silence: that the input ends too
/// early, or that packets are missing.
class Integrity {
 public:
  /// As in Packet.
  struct Findings {
    bool follows_loss = false;
    bool follows_hole = false;
  };

  /// For a container that has just been opened, and must outlive this. With `can_look_back`, it is cheap to
  /// read bytes a second time.
  Integrity(AVFormatContext& container, bool can_look_back);

  /// Whether it has to be shown the packets of every track, also of those that nobody reads.
  bool needs_all_tracks() const noexcept { return kind_ == InputKind::matroska || kind_ == InputKind::flv; }

  /// Takes each packet that is read. In AVI it also restores the time that a hole has taken away, and in
  /// fragments the packets that the demuxer hides where their clock restarts.
  Findings inspect(AVPacket& packet);

  void note_read_error() noexcept { ++read_errors_; }

  /// For a segment that a playlist names, and that cannot be had.
  void note_missing_part() noexcept;

  /// For an input of which the demuxer is shown only the whole fragments.
  void note_hidden_end() noexcept { has_hidden_end_ = true; }

  void note_seek();

  /// Call it once there are no more packets.
  bool ended_early() const;

 private:
  /// The counts are those at the track's last packet.
  struct TrackState {
    double start = NAN;  ///< In seconds, as is the next.
    double end = NAN;
    std::int64_t position = -1;
    std::int64_t earlier_position = -1;
    int read_errors = 0;
    int skips = 0;
    int holes = 0;
    int parts = 0;  ///< The missing ones that have shown as a gap.
    bool is_counted = false;
    double lag = 0;  ///< Of AVI's sound, as it was found when the video had `video_lag`.
    double video_lag = 0;
  };

  void follow_position(const AVPacket& packet);
  void follow_fragments(const AVPacket& packet);
  bool follows_avi_hole(const AVPacket& packet, AVStream& stream);
  double lag_of_avi_sound(const AVPacket& packet, AVStream& stream, TrackState& track) const;
  bool follows_loss(const AVPacket& packet, const AVStream& stream, TrackState& track);
  bool is_broken_between(std::int64_t start, std::int64_t end) const;

  template <class Look>
  auto looking_back(Look look) const;
  std::string last_bytes(std::int64_t size, std::int64_t count) const;
  bool ends_in_zeros(std::int64_t size) const;
  bool lacks_samples(std::int64_t size) const;
  std::int64_t ts_packet_bytes() const;
  bool ends_within_ts_packet(std::int64_t size) const;

  AVFormatContext* container_;
  InputKind kind_;
  bool can_look_back_;
  bool is_fragmented_;
  std::optional<std::int64_t> stated_size_;
  bool has_hidden_end_ = false;
  BoxWalk boxes_;

  std::map<int, TrackState> tracks_;
  int read_errors_ = 0;
  int skips_ = 0;  // Over bytes that belong to no packet.
  int holes_ = 0;
  int missing_parts_ = 0;
  bool is_in_hole_ = false;  // No picture has come since the last one began.
  double avi_lag_ = 0;       // In seconds.
  std::int64_t last_position_ = -1;
  std::int64_t next_position_ = -1;
  bool last_was_corrupt_ = false;
};

}  // namespace cuvio::detail
