#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Tells from a container's structure what libavformat passes over in silence: that the input ends too
/// early, or that packets are missing.
class Integrity {
 public:
  /// For a container that has just been opened, and must outlive this.
  explicit Integrity(AVFormatContext& container);

  /// Whether it has to be shown the packets of every track, also of those that nobody reads.
  bool needs_all_tracks() const noexcept { return is_matroska_; }

  /// Takes each packet that is read. Returns whether some of its track are missing before it.
  bool follows_loss(const AVPacket& packet);
  void note_read_error() noexcept { evidence_ = Evidence::read_error; }
  void note_seek();

  /// Call it once there are no more packets.
  bool ended_early() const;

 private:
  enum class Evidence { none, unexplained_bytes, read_error };

  void follow_position(const AVPacket& packet);
  bool lacks_samples(std::int64_t size) const;
  bool ends_within_ts_packet(std::int64_t size) const;

  AVFormatContext* container_;
  std::string_view format_;
  bool is_matroska_;
  std::optional<std::int64_t> stated_size_;

  Evidence evidence_ = Evidence::none;
  std::int64_t last_position_ = -1;
  std::int64_t next_position_ = -1;
  bool last_was_corrupt_ = false;
  std::map<int, double> video_ends_;  // By track, in its ticks.
};

}  // namespace cuvio::detail
