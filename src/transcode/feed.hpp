#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "transcode/picture_extras.hpp"
#include "transcode/splicer.hpp"
#include "transcode/track_progress.hpp"

namespace cuvio::detail {

class VideoSkipper;

/// The packets that a transcode reads. It closes the clock's jumps, and passes over what lies outside the
/// excerpt without decoding it. Times are in the input's seconds.
class TranscodeFeed {
 public:
  /// The demuxer must outlive it.
  TranscodeFeed(Demuxer& demuxer, Track video);

  /// Comes before the first read. All tracks but the video and these are dropped. `start` may be infinite.
  void prepare(const std::vector<Track>& others, double start);

  /// As a PacketSource, on the reader's feeding thread.
  std::optional<Packet> read();

  // The rest is for the thread that reads frames.

  /// Drops the video from now on, and ends the input once it has_passed() this time.
  void end_at(double seconds);

  /// Whether all audio and subtitles up to that time have been read.
  bool has_passed_end() const;

 private:
  std::optional<Packet> read_wanted();
  std::optional<Packet> read_spliced();
  void skip_to_start();
  std::optional<double> seek_aim() const;
  bool seek_to(double seconds, VideoSkipper& skipper);
  void run(VideoSkipper& skipper);

  Demuxer& demuxer_;
  const Track video_;
  const bool clock_can_jump_;
  const bool can_be_joined_;
  std::vector<int> wanted_;
  double start_ = -INFINITY;
  bool has_to_skip_ = false;
  bool has_subtitles_ = false;
  ExtrasInPackets extras_;
  std::optional<Splicer> splicer_;
  std::deque<Packet> ready_;

  mutable std::mutex mutex_;
  TrackProgress progress_;
  std::optional<double> end_;
};

}  // namespace cuvio::detail
