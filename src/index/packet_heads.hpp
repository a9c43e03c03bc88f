#pragma once

#include <cstddef>
#include <functional>

#include "cuvio/demuxer.hpp"

namespace cuvio::detail {

/// A packet of which no more is left than its headers.
struct PacketHead {
  Packet packet;
  std::size_t size = 0;  ///< Of the whole packet.
};

/// How a long file's packets are shared out.
struct Sharing {
  /// One less than there are cores, up to four. More would only wait for the thread that takes the heads.
  static int usual_threads();

  int threads = usual_threads();
  std::size_t part_packets = 512;  ///< At least.
};

/// Reads a long MP4 file's H.264 or HEVC packets on several threads, and passes them to `take` in their
/// order. Returns false for other input, or on finding that the file is not as its sample table says: what
/// was taken is then to be dropped. The demuxer must have just been opened, and is not moved.
bool read_heads_in_parallel(const Demuxer& demuxer, const Track& track, Sharing sharing,
                            const std::function<void(const PacketHead&)>& take);

}  // namespace cuvio::detail
