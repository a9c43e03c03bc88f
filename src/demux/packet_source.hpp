#pragma once

#include <functional>
#include <optional>

#include "cuvio/demuxer.hpp"

namespace cuvio::detail {

/// Gives packets in the file's order, and nothing at the end. Whatever drops, moves or mends packets before
/// they are decoded is such a source that wraps another.
using PacketSource = std::function<std::optional<Packet>()>;

inline PacketSource packets_of(Demuxer& demuxer) {
  return [&demuxer] { return demuxer.read(); };
}

}  // namespace cuvio::detail
