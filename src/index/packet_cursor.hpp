#pragma once

#include <cstddef>
#include <optional>

#include "index/packet_index.hpp"

namespace cuvio::detail {

/// Reads a track's packets by their numbers in the index. A container's seek lands only near its aim, so
/// where it landed is looked up by position, and each packet is checked against its record.
class PacketCursor {
 public:
  /// The demuxer is at some unknown place, and reads that track alone.
  PacketCursor(Demuxer& demuxer, int track, const PacketIndex& index)
      : demuxer_(demuxer), track_(track), index_(index) {}

  const PacketIndex& index() const noexcept { return index_; }

  Packet read(std::size_t number);

  /// False once seeks have proved useless, so that going back means reading from the start.
  bool can_seek() const noexcept { return seeking_works_; }

 private:
  std::optional<Packet> read_on_to(std::size_t number);
  bool seek_to(std::size_t anchor, std::size_t limit);
  std::optional<Packet> read_packet();

  Demuxer& demuxer_;
  int track_;
  const PacketIndex& index_;
  std::optional<std::size_t> next_;  // The number of the packet that comes next, if that is known.
  std::optional<Packet> landed_;     // That packet, if it has been read already.
  bool seeking_works_ = true;
};

}  // namespace cuvio::detail
