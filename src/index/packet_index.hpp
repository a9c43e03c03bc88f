#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bitstream/stream_headers.hpp"
#include "cuvio/demuxer.hpp"
#include "cuvio/frame_index.hpp"
#include "index/packet_heads.hpp"

namespace cuvio::detail {

/// One packet of a track, without its bytes.
struct PacketRecord {
  std::int64_t position = -1;
  std::int64_t seek_time = no_timestamp;
  std::uint32_t size = 0;   ///< As demuxed.
  std::int32_t frame = -1;  ///< The number of the frame that it gives, if any.
  bool second_field = false;
  bool skippable = false;  ///< No later picture needs it.
  bool void_picture = false;
};

/// A place where decoding can start.
struct EntryRecord {
  std::size_t packet = 0;
  std::shared_ptr<const StreamHeaders> headers;
};

/// Where a frame comes from.
struct FramePlace {
  std::uint32_t packet = 0;
  std::uint32_t entry = 0;  ///< The latest from which it decodes exactly.
};

/// All that is needed to decode any frame of a track exactly.
struct PacketIndex {
  /// The demuxer must be at its start, and is left at an unknown place. `looks_ahead` is that of the
  /// SequentialFrames whose times the index is to have.
  static PacketIndex build(Demuxer& demuxer, const Track& track, Sharing sharing = {},
                           bool looks_ahead = true);

  std::vector<PacketRecord> packets;  ///< All that are not empty, in the file's order.
  std::vector<EntryRecord> entries;
  std::vector<FramePlace> sources;  ///< By frame number.
  FrameIndex frames;
  std::int64_t lost_pictures = 0;  ///< Their packets are there, but so damaged that they have no number.
  std::int64_t holes = 0;
};

}  // namespace cuvio::detail
