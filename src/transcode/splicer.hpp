#pragma once

#include <cmath>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "demux/packet_source.hpp"

namespace cuvio::detail {

/// Closes the jumps of a container's clock, such as those where MPEG-TS files were joined.
///
/// Tracks that jump together are moved together, by the least that lets none overlap itself, and so stay in
/// sync. A track that jumps alone goes on from where it was. A clock that soon comes back has not jumped.
class Splicer {
 public:
  /// The video and audio among `tracks` keep the time. Without `closes_gaps`, only jumps back count.
  /// Without `may_hold`, it waits only briefly for a clock to come back.
  Splicer(PacketSource source, const std::vector<Track>& tracks, bool closes_gaps, bool may_hold,
          std::string name);

  std::optional<Packet> read();

 private:
  /// Its times are in seconds, as the file has them.
  struct TrackClock {
    double last = NAN;  ///< When its last packet with a stored time is decoded.
    double next = NAN;  ///< When the next one should be.
    double end = NAN;   ///< Until when its packets have been shown or heard.
    double offset = 0;
    bool has_positions = false;
    double leap = 0;  ///< The longest of late.
    double leap_end = NAN;

    void advance(const Packet& packet);
    bool returns_from_leap(double time) const;
  };

  /// What a track does around another's jump.
  struct Sequel {
    TrackClock before;
    TrackClock after;
    double first = NAN;  ///< The earliest time after its own jump.
    int packets = 0;     ///< Since then.
  };
  using Sequels = std::map<int, Sequel>;

  bool jumps(const TrackClock& clock, double time, double latest) const;
  void unwrap(Packet& packet);
  Packet* peek(std::size_t index);
  bool mend_detour(Packet& jumping, const TrackClock& clock);
  bool comes_before_jump(const Packet& packet);
  double offset_after_jump(const Packet& packet, const TrackClock& clock);
  std::optional<double> common_offset(const Packet& jumping);
  bool look_ahead(const Packet& jumping, Sequels& sequels);
  double offset_of_sparse(const Packet& packet) const;
  double distance(double time) const { return std::abs(time - now_); }

  PacketSource source_;
  bool closes_gaps_;
  double watch_;  // How long a clock may be away, in seconds.
  std::string name_;
  std::map<int, TrackClock> clocks_;
  std::deque<Packet> ahead_;
  double now_ = NAN;  // The latest decoding time that was handed out.
  std::int64_t last_ticks_ = no_timestamp;
  double offset_ = 0;
  double earlier_offset_ = 0;
};

}  // namespace cuvio::detail
