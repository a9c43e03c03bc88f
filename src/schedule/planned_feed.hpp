#pragma once

#include <cstddef>
#include <deque>

#include "bitstream/packed_frames.hpp"
#include "index/frame_set.hpp"
#include "index/packet_cursor.hpp"
#include "schedule/feed.hpp"

namespace cuvio::detail {

/// Feeds what some frames need and no more: each of their groups of pictures once, as far as the last frame
/// that is wanted from it. Other pictures are marked to be discarded, or left out if nothing refers to them.
/// The wanted frames carry the index's timestamps, by which they are told apart. The last few segments
/// may come longest first.
class PlannedFeed : public Feed {
 public:
  PlannedFeed(PacketCursor& cursor, const Track& track, FrameSet wanted);

  std::optional<Piece> next(CutAdvice advice) override;

 private:
  struct Segment {
    std::size_t first_wanted = 0;  // Its slots in `wanted_`.
    std::size_t end_wanted = 0;
    std::size_t next_packet = 0;
    std::size_t end_packet = 0;
    const EntryRecord* entry = nullptr;  // Until its first piece is out.

    std::size_t packets() const noexcept { return end_packet - next_packet; }
  };

  void plan(CutAdvice advice);
  Segment plan_segment();
  bool is_wanted(std::size_t packet) const;

  PacketCursor& cursor_;
  const PacketIndex& index_;
  FrameUnpacker unpacker_;
  const FrameSet wanted_;
  std::size_t planned_ = 0;       // Slots of `wanted_`.
  std::deque<Segment> segments_;  // The first is being fed.
};

}  // namespace cuvio::detail
