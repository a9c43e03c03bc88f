#include "index/packet_index.hpp"

#include <algorithm>
#include <limits>

#include "base/fail.hpp"
#include "ffmpeg/packets.hpp"
#include "index/detours.hpp"
#include "index/frame_clock.hpp"
#include "index/picture_stream.hpp"

namespace cuvio::detail {
namespace {

struct ShownPicture {
  std::int64_t order;
  FramePlace source;
  FrameIndex::Entry frame;
};

void refine(std::vector<FrameIndex::Entry>& frames, int fineness) {
  for (FrameIndex::Entry& frame : frames) {
    frame.pts *= fineness;
    frame.duration *= fineness;
  }
}

class Builder {
 public:
  Builder(const Track& track, bool looks_ahead)
      : track_(track),
        looks_ahead_(looks_ahead),
        detours_(looks_ahead ? std::vector{track} : std::vector<Track>()),
        pictures_(track),
        headers_(track) {}

  void add(const Packet& packet, std::size_t size) {
    if (packet.data().empty()) return;
    if (packets_.size() == std::numeric_limits<std::int32_t>::max()) {
      fail(ErrorCode::unsupported, "it has too many frames to index");
    }
    packets_.push_back({.position = packet.position,
                        .seek_time = packet.pts != no_timestamp ? packet.pts : packet.dts,
                        .size = static_cast<std::uint32_t>(size),
                        .void_picture = true});
    holes_ += PacketPayload::follows_hole(packet) ? 1 : 0;
    detours_.push(packet);
    take_pictures();
  }

  PacketIndex finish() {
    detours_.release();
    take_pictures();
    pictures_.finish();
    take_pictures();
    std::stable_sort(shown_.begin(), shown_.end(),
                     [](const ShownPicture& a, const ShownPicture& b) { return a.order < b.order; });
    FrameClock clock(track_);
    std::vector<FramePlace> sources;
    std::vector<FrameIndex::Entry> frames;
    for (std::size_t number = 0; number < shown_.size(); ++number) {
      ShownPicture& picture = shown_[number];
      const bool sees_next = looks_ahead_ && number + 1 < shown_.size();
      packets_[picture.source.packet].frame = static_cast<std::int32_t>(number);
      const int fineness = clock.fineness();
      clock.stamp(picture.frame.pts, picture.frame.duration,
                  sees_next ? shown_[number + 1].frame.pts : no_timestamp);
      if (clock.fineness() != fineness) refine(frames, clock.fineness());
      sources.push_back(picture.source);
      frames.push_back(picture.frame);
    }
    return {std::move(packets_), std::move(entries_),
            std::move(sources),  {std::move(frames), clock.time_base()},
            lost_pictures_,      holes_};
  }

 private:
  void take_pictures() {
    while (const std::optional<Packet> packet = detours_.pop()) pictures_.push(*packet, true);
    while (const std::optional<CodedPicture> coded = pictures_.pop()) take(*coded);
  }

  void take(const CodedPicture& coded) {
    const Picture& picture = coded.picture;
    const bool new_extradata = headers_.observe_extradata(coded.packet);
    if (new_extradata) snapshot_ = nullptr;
    const bool is_exact = picture.entry != Entry::none && picture.entry != Entry::inexact;
    if (entries_.empty() || is_exact) {
      if (!snapshot_) snapshot_ = std::make_shared<const StreamHeaders>(headers_);
      entries_.push_back({coded.number, snapshot_});
    }
    if (picture.entry != Entry::none)
      leading_needs_earlier_entry_ = picture.entry == Entry::open && entries_.size() > 1;
    const bool brings_headers = headers_.observe(coded.packet);
    if (brings_headers) snapshot_ = nullptr;

    PacketRecord& record = packets_[coded.number];
    record.void_picture = false;
    record.second_field = picture.second_field;
    record.skippable = picture.disposable && !brings_headers && !new_extradata;
    // One field alone would be paired with the next picture's, so a frame is left out whole or not at all.
    if (picture.second_field && coded.number > 0) {
      bool& first_is_skippable = packets_[coded.number - 1].skippable;
      record.skippable = first_is_skippable = record.skippable && first_is_skippable;
    }
    lost_pictures_ += coded.lost ? 1 : 0;
    if (!coded.gives_frame()) return;
    const std::size_t entry = entries_.size() - (picture.leading && leading_needs_earlier_entry_ ? 2 : 1);
    shown_.push_back({picture.order,
                      {static_cast<std::uint32_t>(coded.number), static_cast<std::uint32_t>(entry)},
                      {coded.packet.pts, coded.packet.duration, coded.packet.key_frame}});
  }

  const Track& track_;
  bool looks_ahead_;
  Detours detours_;
  PictureStream pictures_;
  StreamHeaders headers_;
  std::shared_ptr<const StreamHeaders> snapshot_;  // Of `headers_`, unless they have changed since.
  std::vector<PacketRecord> packets_;
  std::vector<EntryRecord> entries_;
  std::vector<ShownPicture> shown_;
  bool leading_needs_earlier_entry_ = false;
  std::int64_t lost_pictures_ = 0;
  std::int64_t holes_ = 0;
};

}  // namespace

PacketIndex PacketIndex::build(Demuxer& demuxer, const Track& track, Sharing sharing, bool looks_ahead) {
  if (Builder builder(track, looks_ahead); read_heads_in_parallel(
          demuxer, track, sharing, [&](const PacketHead& head) { builder.add(head.packet, head.size); })) {
    return builder.finish();
  }
  Builder builder(track, looks_ahead);
  while (const std::optional<Packet> packet = demuxer.read()) {
    if (packet->track == track.index) builder.add(*packet, packet->data().size());
  }
  return builder.finish();
}

}  // namespace cuvio::detail
