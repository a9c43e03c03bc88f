#pragma once

#include <atomic>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "cuvio/demuxer.hpp"
#include "cuvio/error.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Gets a lost live input back, and makes what then comes a sequel: in the same tracks, on the same clock,
/// and from a key frame on. See UrlOptions::reconnect_seconds.
class Reconnection {
 public:
  /// Starts its work, for the tracks of the first connection.
  void follow(const std::string& name, const std::vector<Track>& tracks, double patience_seconds);
  bool is_following() const noexcept { return patience_seconds_ > 0; }

  struct Opened {
    const AVFormatContext* container;
    double answered_at;  ///< When its header came, by SilenceTimer::now().
  };

  /// Calls `connect`, with growing pauses, until it succeeds. If that is given up it throws the `cause` of
  /// the loss, or returns false if the stream has merely ended. `heard_at` is when the last packet came.
  bool recover(const std::optional<Error>& cause, double heard_at, const std::function<Opened()>& connect);

  /// The track that a stream of the present connection belongs to, or -1.
  int track_of(int stream) const;

  /// Takes a packet that has that track's index. Nothing if it is of no use.
  std::optional<Packet> place(Packet packet);

  /// These three are safe from any thread.
  void interrupt() noexcept;
  std::int64_t outages() const noexcept { return outages_; }
  double outage_seconds() const noexcept { return outage_seconds_; }

 private:
  struct TrackState {
    std::vector<std::uint8_t> extradata;
    bool has_new_extradata = false;
    bool is_resuming = false;
    int passed_over = 0;
    double last = -INFINITY;  // The latest decoding time, in seconds on the first connection's clock.
    double end = -INFINITY;   // Until when its packets are shown or heard.
  };

  void pause(double seconds);
  void match(const AVFormatContext& container);
  void set_clock(double first_seconds);
  bool resumes_with(Packet& packet, TrackState& state) const;

  std::string name_;
  std::vector<Track> tracks_;
  double patience_seconds_ = 0;
  std::vector<TrackState> states_;
  std::optional<std::vector<int>> stream_tracks_;  // Unset for the first connection; -1 is no track.

  double heard_at_ = 0;
  double answered_at_ = 0;
  double offset_ = 0;
  bool may_repeat_ = false;
  std::optional<double> lost_at_;  // Until a packet has come again.
  double pause_seconds_ = 0;

  std::mutex mutex_;
  std::condition_variable interrupted_;
  bool is_interrupted_ = false;
  std::atomic<std::int64_t> outages_ = 0;
  std::atomic<double> outage_seconds_ = 0;
};

}  // namespace cuvio::detail
