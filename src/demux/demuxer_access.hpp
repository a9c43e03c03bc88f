#pragma once

#include <functional>
#include <optional>

#include "cuvio/demuxer.hpp"

struct AVFormatContext;

namespace cuvio::detail {

/// The members of Demuxer that move through its packets. It stays where it is when the Demuxer is moved.
class PacketSource {
 public:
  PacketSource() = default;
  virtual ~PacketSource() = default;
  PacketSource(const PacketSource&) = delete;
  PacketSource& operator=(const PacketSource&) = delete;

  virtual std::optional<Packet> read() = 0;
  virtual bool seek_near(const Packet& packet) = 0;
  virtual void rewind() = 0;
};

struct DemuxerAccess {
  using Read = std::function<std::optional<Packet>()>;

  /// Makes Demuxer::read() return what `read` does, which finds the file's own packets in the result.
  static PacketSource& divert(Demuxer& demuxer, Read read);
  static bool is_diverted(const Demuxer& demuxer);

  /// Throws what read() would after Demuxer::interrupt().
  static void require_not_interrupted(const Demuxer& demuxer);

  /// Of a demuxer that has just been opened.
  static const AVFormatContext& container(const Demuxer& demuxer);
};

}  // namespace cuvio::detail
