#include "schedule/planned_feed.hpp"

#include <algorithm>
#include <utility>

#include "schedule/selection.hpp"

namespace cuvio::detail {
namespace {

// Groups that follow each other anyway are joined up to this length, as each segment drains a decoder.
constexpr std::size_t min_segment_packets = 8;

}  // namespace

PlannedFeed::PlannedFeed(PacketCursor& cursor, const Track& track, FrameSet wanted)
    : cursor_(cursor), index_(cursor.index()), unpacker_(track), wanted_(std::move(wanted)) {}

void PlannedFeed::plan(CutAdvice advice) {
  // With the shortest segments last, the engines finish together. Frames that come early need room to wait.
  const bool is_ending =
      wanted_.size() - planned_ <= std::min(Selection::unordered_frames, advice.roomy_frames) &&
      !wanted_.is_run() && cursor_.can_seek();
  do {
    segments_.push_back(plan_segment());
  } while (is_ending && planned_ < wanted_.size());
  std::stable_sort(segments_.begin(), segments_.end(),
                   [](const Segment& a, const Segment& b) { return a.packets() > b.packets(); });
}

PlannedFeed::Segment PlannedFeed::plan_segment() {
  std::uint32_t entry = index_.sources[wanted_[planned_]].entry;
  const std::size_t first_packet = index_.entries[entry].packet;
  Segment segment{planned_, planned_, first_packet, first_packet, &index_.entries[entry]};
  for (; planned_ < wanted_.size(); ++planned_) {
    const FramePlace source = index_.sources[wanted_[planned_]];
    const bool adjoins = index_.entries[source.entry].packet <= segment.end_packet;
    if (source.entry > entry && !(adjoins && segment.packets() < min_segment_packets)) break;
    entry = std::max(entry, source.entry);
    const bool has_second_field =
        source.packet + 1 < index_.packets.size() && index_.packets[source.packet + 1].second_field;
    segment.end_packet =
        std::max<std::size_t>(segment.end_packet, source.packet + (has_second_field ? 2 : 1));
  }
  segment.end_wanted = planned_;
  return segment;
}

bool PlannedFeed::is_wanted(std::size_t packet) const {
  if (index_.packets[packet].second_field && packet > 0) --packet;
  const std::size_t slot = wanted_.slot_of(index_.packets[packet].frame);
  return slot >= segments_.front().first_wanted && slot < segments_.front().end_wanted;
}

std::optional<Piece> PlannedFeed::next(CutAdvice advice) {
  for (;;) {
    if (!segments_.empty() && segments_.front().packets() == 0) {
      segments_.pop_front();
      unpacker_.reset();
    }
    if (segments_.empty()) {
      if (planned_ == wanted_.size()) return std::nullopt;
      plan(advice);
    }
    Segment& segment = segments_.front();
    const std::size_t number = segment.next_packet++;
    const PacketRecord& record = index_.packets[number];
    const bool wanted = is_wanted(number);
    Piece piece{unpacker_.unpack(cursor_.read(number)), Piece::Kind::continues_segment,
                wanted && record.frame >= 0};
    if (record.void_picture || (record.skippable && !wanted)) continue;

    piece.packet.discard = !wanted;
    piece.packet.pts = piece.packet.dts = no_timestamp;
    if (record.frame >= 0) {
      const FrameIndex::Entry& frame = index_.frames[record.frame];
      piece.packet.time_base = index_.frames.time_base();
      piece.packet.pts = frame.pts;
      piece.packet.duration = frame.duration;
      piece.packet.key_frame = frame.key_frame;
    }
    if (const EntryRecord* const entry = std::exchange(segment.entry, nullptr)) {
      piece.packet = entry->headers->in_front_of(piece.packet);
      piece.kind = Piece::Kind::starts_segment;
    }
    return piece;
  }
}

}  // namespace cuvio::detail
