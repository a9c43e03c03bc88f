#include "transcode/video_skipper.hpp"

#include <utility>

#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

// A stream with no entry within so many bytes is decoded from where they begin.
constexpr std::size_t max_held_bytes = std::size_t{256} << 20;
constexpr std::size_t max_held_packets = 1 << 18;

constexpr int max_leading_pictures = 32;

}  // namespace

VideoSkipper::VideoSkipper(const Track& track, double seconds)
    : time_base_(track.time_base), seconds_(seconds), pictures_(track), headers_(track), clock_(track) {}

void VideoSkipper::learn_from(const Packet& earlier) {
  headers_.observe_extradata(earlier);
  headers_.observe(earlier);
}

void VideoSkipper::push(const Packet& packet) {
  if (packet.data().empty()) return;
  held_.push_back(packet);
  held_bytes_ += packet.data().size();
  pictures_.push(packet, true);
  examine_pictures();
  if (held_bytes_ > max_held_bytes || held_.size() > max_held_packets) arrived_ = true;
}

void VideoSkipper::examine_pictures() {
  while (const std::optional<CodedPicture> coded = arrived_ ? std::nullopt : pictures_.pop()) examine(*coded);
}

void VideoSkipper::examine(const CodedPicture& coded) {
  const Picture& picture = coded.picture;
  std::int64_t pts = coded.packet.pts;
  std::int64_t duration = coded.packet.duration;
  is_timed_ = is_timed_ || pts != no_timestamp;
  if (!is_timed_ && coded.gives_frame()) clock_.stamp(pts, duration);
  const double time = to_seconds(pts, time_base_);

  headers_.observe_extradata(coded.packet);
  if (picture.entry != Entry::none) {
    // The count so far lacks the entry's leading pictures, which are shown before it.
    const double doubt = is_timed_ ? 0 : max_leading_pictures * to_seconds(duration, time_base_);
    in_entrys_group_ = picture.entry != Entry::inexact && time + doubt <= seconds_;
    if (in_entrys_group_) {
      drop_before(coded.number);
      entry_headers_ = headers_;
      counted_pts_ = is_timed_ ? no_timestamp : pts;
    }
  } else if (picture.leading && coded.gives_frame() && in_entrys_group_ && counted_pts_ != no_timestamp) {
    counted_pts_ += duration;
  }
  headers_.observe(coded.packet);
  arrived_ = coded.gives_frame() && time > seconds_;
}

void VideoSkipper::drop_before(std::size_t number) {
  for (; dropped_ < number; ++dropped_) {
    held_bytes_ -= held_.front().data().size();
    held_.pop_front();
  }
}

std::deque<Packet> VideoSkipper::take() {
  pictures_.finish();
  examine_pictures();
  if (entry_headers_) {
    held_.front() = entry_headers_->in_front_of(held_.front());
    if (counted_pts_ != no_timestamp) held_.front().pts = counted_pts_;
  }
  return std::move(held_);
}

}  // namespace cuvio::detail
