#pragma once

#include <cmath>
#include <deque>
#include <functional>
#include <optional>

#include "base/timeline.hpp"
#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"

namespace cuvio::detail {

/// Cuts a track that is not the video to an excerpt, and moves it to the output's timeline. Packets wait
/// until the frames have settled where the cuts fall. Times are in the input's seconds.
///
/// Plain samples and subtitles are cut outright. Coded audio keeps a lead-in before 0, which its decoder
/// needs, and its last packet says how many samples to discard.
class TrackCutter {
 public:
  using Sink = std::function<void(const Packet&)>;

  /// `end` is about where the output ends, and may be infinite.
  TrackCutter(const Track& track, bool cuts_start, double end, Sink sink);

  /// The track as it comes out.
  Track track() const;

  void add(Packet packet);

  /// Says which time is the output's 0.
  void begin(double origin);

  /// Hands on the rest, as far as the output's end, which may be infinite.
  void finish(double end);

  /// Whether it has handed on a packet.
  bool has_begun() const noexcept { return has_begun_; }

 private:
  void follow_restarts(Packet& packet);
  double end_of_held(std::size_t index) const;
  void release();
  bool reaches_origin();
  void drop_early_packets();
  void hand_on_first(double end);
  void cut_audio(Packet& packet, double until, double end) const;
  Packet with_samples(const Packet& packet, std::int64_t first, std::int64_t end) const;

  Track track_;
  bool cuts_start_;
  double end_;
  Sink sink_;
  Rational sample_time_;  // Known for audio.
  double lead_seconds_ = 0;
  int sample_bytes_ = 0;  // Of all channels, where the audio is plain samples.

  Timeline timeline_;
  std::deque<Packet> held_;
  std::int64_t next_pts_ = no_timestamp;
  std::optional<double> origin_;
  bool has_begun_ = false;
};

}  // namespace cuvio::detail
