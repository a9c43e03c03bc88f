#pragma once

#include <cmath>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "demux/packet_source.hpp"

namespace cuvio::detail {

/// Strikes out the times of packets that leap ahead of a clock which then comes back, so that a Timeline
/// fills them in. Only what follows tells such a detour from a gap, and packets are cheap to hold where
/// frames are not. Packets keep their order, and are held only after a leap.
class Detours {
 public:
  /// It watches the video and the audio among these.
  explicit Detours(const std::vector<Track>& tracks);

  Detours(const Detours&) = delete;
  Detours& operator=(const Detours&) = delete;

  void push(Packet packet);

  /// Takes what is in doubt as it is, as at the end.
  void release();

  std::optional<Packet> pop();

 private:
  /// Times are in seconds.
  struct Watch {
    double least_leap = 0;
    int max_reordered = 0;  ///< So many packets may follow one that is shown after them.
    double latest = NAN;

    std::vector<Packet*> since_leap = {};
    double before_leap = 0;
    double leap = 0;
    double time_left = 0;
    int overtaken = 0;  ///< The packets that `latest` is ahead of.
  };

  static void follow(Watch& watch, Packet& packet);
  static void strike_out(Watch& watch, double now);

  std::map<int, Watch> watches_;
  std::deque<Packet> held_;
  std::size_t held_bytes_ = 0;
};

/// The packets of `source` through such Detours. An error of the source comes after the packets before it.
PacketSource without_detours(PacketSource source, const std::vector<Track>& tracks);

}  // namespace cuvio::detail
