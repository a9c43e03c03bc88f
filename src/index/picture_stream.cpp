#include "index/picture_stream.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace cuvio::detail {
namespace {

// Leading pictures that go on for longer than this mean that the picture order was misread.
constexpr std::size_t max_held_pictures = 96;

}  // namespace

PictureStream::PictureStream(const Track& track)
    : unpacker_(track), scanner_(PictureScanner::make(track)), times_(track) {}

void PictureStream::push(const Packet& packet, bool for_cutting) {
  if (packet.data().empty()) return;
  CodedPicture coded{unpacker_.unpack(packet), {}, packets_++};
  if (unpacker_.spoils_pts()) coded.packet.pts = no_timestamp;
  Picture& picture = coded.picture = scanner_->scan(coded.packet);
  if (picture.void_picture) return;
  if (picture.first_field) coded.packet.duration *= 2;

  if (picture.entry != Entry::none) {
    if (entries_ == 0 || picture.recovery_frames == 0) unrecovered_ = picture.recovery_frames;
    entries_ = std::min(entries_ + 1, 2);
    settle_entry();
  }
  // Undecodable pictures are still sent, as they may carry headers or keep the count of references.
  if (entries_ == 0 || unrecovered_ > 0 || (entries_ == 1 && picture.needs_earlier))
    coded.packet.discard = true;
  if (unrecovered_ > 0 && picture.shown && !picture.disposable) --unrecovered_;
  trace_damage(coded, packet);
  if (picture.entry == Entry::open && !for_cutting) picture.entry = Entry::inexact;

  if (picture.entry != Entry::open && held_.empty()) return release(std::move(coded));
  held_.push_back(std::move(coded));
  if (held_.size() > 1) watch_for_leading_pictures(held_.back().picture);
}

/// Marks the pictures that refer to one which is known to be damaged before it is decoded.
void PictureStream::trace_damage(CodedPicture& coded, const Packet& original) {
  Picture& picture = coded.picture;
  const bool damaged = original.damaged || picture.broken;
  references_damaged_ = references_damaged_ || original.follows_loss;
  if (picture.entry != Entry::none) earlier_references_damaged_ = std::exchange(references_damaged_, false);
  // Even if nothing refers to this picture, the damage may have taken others with it.
  if (damaged) references_damaged_ = true;

  coded.packet.follows_loss = original.follows_loss;
  coded.packet.damaged = references_damaged_ || (picture.needs_earlier && earlier_references_damaged_);
  coded.lost = !original.discard && !coded.gives_frame() && !picture.second_field &&
               (picture.shown ? entries_ == 0 && references_damaged_ : damaged);
  if (coded.lost) picture.order = std::numeric_limits<std::int64_t>::min();
}

void PictureStream::watch_for_leading_pictures(const Picture& picture) {
  if (picture.leading || (picture.second_field && held_.size() == 2)) {
    held_.front().overlap = static_cast<int>(held_.size()) - 1;
    trailing_ = 0;
  } else if (picture.shown) {
    ++trailing_;
  }
  if (held_.size() > max_held_pictures) held_.front().picture.entry = Entry::inexact;
  if (held_.size() > max_held_pictures || trailing_ >= scanner_->leading_horizon()) settle_entry();
}

void PictureStream::settle_entry() {
  for (CodedPicture& coded : held_) release(std::move(coded));
  held_.clear();
  trailing_ = 0;
}

void PictureStream::release(CodedPicture coded) {
  times_.push(coded.packet, coded.picture);
  ready_.push_back(std::move(coded));
}

void PictureStream::finish() {
  settle_entry();
  times_.finish();
}

std::optional<CodedPicture> PictureStream::pop() {
  const std::optional<std::int64_t> pts = ready_.empty() ? std::nullopt : times_.pop(ready_.front().overlap);
  if (!pts) return std::nullopt;
  CodedPicture next = std::move(ready_.front());
  next.packet.pts = *pts;
  ready_.pop_front();
  return next;
}

}  // namespace cuvio::detail
