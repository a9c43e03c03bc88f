#include "index/packet_cursor.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace cuvio::detail {
namespace {

// Reading on through this many packets is no slower than a seek.
constexpr std::size_t near_packets = 16;

// How far back to aim, in entries, when a seek lands too late.
constexpr std::size_t steps_back[] = {0, 1, 4, 16};

}  // namespace

Packet PacketCursor::read(std::size_t number) {
  if (next_ && *next_ <= number && (number - *next_ <= near_packets || !seeking_works_)) {
    if (std::optional<Packet> packet = read_on_to(number)) return *packet;
  }
  const auto later = std::partition_point(index_.entries.begin(), index_.entries.end(),
                                          [&](const EntryRecord& entry) { return entry.packet <= number; });
  const auto entries_before = static_cast<std::size_t>(later - index_.entries.begin());
  for (const std::size_t back : steps_back) {
    if (!seeking_works_ || back >= entries_before) break;
    if (!seek_to(index_.entries[entries_before - 1 - back].packet, number)) continue;
    if (std::optional<Packet> packet = read_on_to(number)) return *packet;
  }
  // Near the start a failed seek is ordinary. Further on it means that this container cannot be trusted.
  if (entries_before > steps_back[std::size(steps_back) - 1]) seeking_works_ = false;
  demuxer_.rewind();
  next_ = 0;
  landed_.reset();
  if (std::optional<Packet> packet = read_on_to(number)) return *packet;
  fail(ErrorCode::invalid_data, "it has changed since it was indexed");
}

std::optional<Packet> PacketCursor::read_on_to(std::size_t number) {
  for (std::size_t at = *std::exchange(next_, std::nullopt);; ++at) {
    std::optional<Packet> packet = landed_ ? std::exchange(landed_, std::nullopt) : read_packet();
    if (!packet || packet->data().size() != index_.packets[at].size) return std::nullopt;
    if (at == number) {
      next_ = at + 1;
      return packet;
    }
  }
}

/// Returns whether the demuxer is now at a known packet, no later than `limit`.
bool PacketCursor::seek_to(std::size_t anchor, std::size_t limit) {
  next_.reset();
  Packet aim;
  aim.track = track_;
  aim.pts = index_.packets[anchor].seek_time;
  aim.position = index_.packets[anchor].position;
  if (!demuxer_.seek_near(aim)) return false;

  // The first packets after a seek can be fragments, or lack a position.
  const auto last =
      std::make_reverse_iterator(index_.packets.begin() + static_cast<std::ptrdiff_t>(limit) + 1);
  for (std::size_t tries = 0; tries < near_packets && (landed_ = read_packet()); ++tries) {
    if (landed_->position < 0) continue;
    // Of the packets that share a position, as those of one PES packet do, the first is the one met first.
    const auto matches = [&](const PacketRecord& record) { return record.position == landed_->position; };
    auto found = std::find_if(last, index_.packets.rend(), matches);
    if (found == index_.packets.rend()) continue;
    found = std::prev(std::find_if_not(found, index_.packets.rend(), matches));
    if (found->size != landed_->data().size()) continue;
    next_ = index_.packets.rend() - found - 1;
    return true;
  }
  return false;
}

std::optional<Packet> PacketCursor::read_packet() {
  for (;;) {
    std::optional<Packet> packet = demuxer_.read();
    if (!packet || (packet->track == track_ && !packet->data().empty())) return packet;
  }
}

}  // namespace cuvio::detail
