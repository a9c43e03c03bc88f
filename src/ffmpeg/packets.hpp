#pragma once

#include "cuvio/packet.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Converts between Packet and AVPacket. Both share the bytes, and side data travels along.
struct PacketPayload {
  static Packet from_av(AvPacket packet, Rational time_base);

  /// The timestamps stay in the packet's own time base.
  static AvPacket to_av(const Packet& packet);

  /// The packet's timestamps and flags on a copy of other bytes, without its side data.
  static Packet with_data(Packet packet, std::span<const std::uint8_t> bytes);

  /// An audio packet that tells its decoder to drop so many samples at its end.
  static Packet with_discard_padding(const Packet& packet, std::int64_t samples);

  /// For video: the container has had a hole since this track's last packet, whichever tracks that hit.
  static bool follows_hole(const Packet& packet) { return packet.follows_hole_; }
  static void set_follows_hole(Packet& packet, bool follows) { packet.follows_hole_ = follows; }

  /// Empty if the packet has none of that type.
  static std::span<const std::uint8_t> side_data(const Packet& packet, AVPacketSideDataType type);
};

}  // namespace cuvio::detail
