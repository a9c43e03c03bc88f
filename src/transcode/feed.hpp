#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "transcode/splicer.hpp"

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

  /// Whether all audio up to that time has been read.
  bool has_passed_end() const;

 private:
  std::optional<Packet> read_wanted();
  std::optional<Packet> read_spliced();
  void skip_to_start();
  bool seek_before_start(VideoSkipper& skipper);
  void run(VideoSkipper& skipper);

  Demuxer& demuxer_;
  const Track video_;
  const bool clock_can_jump_;
  const bool can_be_joined_;
  std::vector<int> wanted_;
  double start_ = -INFINITY;
  bool has_to_skip_ = false;
  bool has_captions_ = false;
  std::optional<Splicer> splicer_;
  std::deque<Packet> ready_;

  mutable std::mutex mutex_;
  std::map<int, double> audio_reached_;
  double reached_ = -INFINITY;
  std::optional<double> end_;
};

}  // namespace cuvio::detail
