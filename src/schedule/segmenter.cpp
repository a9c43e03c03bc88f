#include "schedule/segmenter.hpp"

#include <algorithm>
#include <utility>

#include "ffmpeg/packets.hpp"

namespace cuvio::detail {
namespace {

// Each cut drains a decoder, so very short groups of pictures are kept together.
constexpr std::size_t min_segment_frames = 24;

}  // namespace

Segmenter::Segmenter(PacketSource packets, const Track& track)
    : packets_(std::move(packets)), track_(track.index), pictures_(track), headers_(track) {}

std::optional<Piece> Segmenter::next(CutAdvice advice) {
  while (pieces_.empty()) {
    if (const std::optional<CodedPicture> coded = pictures_.pop()) {
      take(*coded, advice);
    } else if (ended_) {
      return std::nullopt;
    } else if (std::optional<Packet> packet = packets_()) {
      if (packet->track != track_) return Piece{std::move(*packet), Piece::Kind::other_track};
      holes_ += PacketPayload::follows_hole(*packet) ? 1 : 0;
      pictures_.push(*packet, advice.wanted);
    } else {
      pictures_.finish();
      ended_ = true;
    }
  }
  Piece piece = std::move(pieces_.front());
  pieces_.pop_front();
  return piece;
}

bool Segmenter::is_worth_cutting(const CodedPicture& entry, CutAdvice advice) const {
  if (!advice.wanted || segment_frames_ < min_segment_frames) return false;
  // A cut with leading pictures has its key frame decoded twice. Longer segments dilute that, but take more
  // memory, and leave engines idle for longer at the video's end, which weighs less the longer the video is.
  return entry.overlap == 0 || segment_frames_ + group_frames_ > std::min(advice.roomy_frames, frames_ / 16);
}

void Segmenter::take(const CodedPicture& coded, CutAdvice advice) {
  if (coded.picture.entry == Entry::open || coded.picture.entry == Entry::closed) {
    const bool cuts = is_worth_cutting(coded, advice);
    group_frames_ = 0;
    if (cuts) return cut_before(coded);
  }
  headers_.observe_extradata(coded.packet);
  headers_.observe(coded.packet);
  emit(coded, true);
}

void Segmenter::cut_before(const CodedPicture& entry) {
  std::vector<CodedPicture> shared{entry};
  while (std::cmp_less_equal(shared.size(), entry.overlap)) shared.push_back(*pictures_.pop());
  const auto is_leading = [](const CodedPicture& coded) { return coded.picture.leading; };
  if (std::any_of(shared.begin(), shared.end(), is_leading)) {
    for (const CodedPicture& coded : shared) emit(coded, is_leading(coded));
  }

  has_segment_ = false;
  segment_frames_ = 0;
  for (CodedPicture& coded : shared) {
    const Packet original = coded.packet;
    headers_.observe_extradata(original);
    if (!has_segment_) coded.packet = headers_.in_front_of(original);
    // A leading picture that nothing refers to is still needed if it brings headers.
    const bool brings_headers = headers_.observe(original);
    if (!is_leading(coded) || !coded.picture.disposable || brings_headers) emit(coded, !is_leading(coded));
  }
}

void Segmenter::emit(const CodedPicture& coded, bool shown_here) {
  const bool starts = !std::exchange(has_segment_, true);
  Piece piece{coded.packet, starts ? Piece::Kind::starts_segment : Piece::Kind::continues_segment,
              shown_here && coded.gives_frame()};
  piece.packet.discard = piece.packet.discard || !shown_here;
  if (piece.gives_frame || (shown_here && coded.lost)) {
    const Picture& picture = coded.picture;
    piece.due = {coded.packet.pts,
                 picture.order,
                 !picture.may_be_skipped || coded.packet.damaged,
                 picture.disposable,
                 coded.packet.follows_loss,
                 std::exchange(holes_, 0)};
  }
  if (piece.gives_frame) {
    ++frames_;
    ++segment_frames_;
    ++group_frames_;
  }
  pieces_.push_back(std::move(piece));
}

}  // namespace cuvio::detail
