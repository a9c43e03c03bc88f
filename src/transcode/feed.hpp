#pragma once

#include <cmath>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "demux/packet_source.hpp"
#include "transcode/picture_extras.hpp"
#include "transcode/track_progress.hpp"

namespace cuvio::detail {

class VideoSkipper;

/// The packets that a transcode reads. It mends their times, and passes over what lies outside the
/// excerpt without decoding it. Times are in the input's seconds.
class TranscodeFeed {
 public:
  /// The demuxer must outlive it. `may_hold` allows it to look for Detours.
  TranscodeFeed(Demuxer& demuxer, Track video, bool may_hold);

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
  /// The packets from where the demuxer now is.
  PacketSource open_packets();
  std::optional<Packet> read_wanted();
  std::optional<Packet> read_timed();
  void skip_to_start();
  std::optional<double> seek_aim() const;
  bool seek_to(double seconds, VideoSkipper& skipper);
  void run(VideoSkipper& skipper);

  Demuxer& demuxer_;
  const Track video_;
  const bool clock_can_jump_;
  const bool can_be_joined_;
  const bool may_hold_;
  std::vector<Track> wanted_;
  double start_ = -INFINITY;
  bool has_to_skip_ = false;
  bool has_subtitles_ = false;
  ExtrasInPackets extras_;
  PacketSource packets_;
  std::deque<Packet> ready_;

  mutable std::mutex mutex_;
  TrackProgress progress_;
  std::optional<double> end_;
};

}  // namespace cuvio::detail
