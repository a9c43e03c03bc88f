#pragma once

#include "cuvio/packet.hpp"
#include "cuvio/track.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// DivX and Xvid pack a P and a B picture into one packet, and leave a placeholder in the next. This moves
/// the B picture there, so that every packet is one picture. Other codecs' packets pass unchanged.
class FrameUnpacker {
 public:
  explicit FrameUnpacker(const Track& track);

  Packet unpack(const Packet& packet);
  void reset();

 private:
  AvBitstreamFilter filter_;
};

}  // namespace cuvio::detail
