#include "index/display_times.hpp"

#include <algorithm>
#include <utility>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {
namespace {

constexpr int max_reordering = 16;

// A picture that waits for longer than this has a damaged place in the order.
constexpr std::size_t max_held = 128;

}  // namespace

DisplayTimes::DisplayTimes(const Track& track) {
  if (track.codec != "h264" && track.codec != "hevc" && track.codec != "mpeg4") needed_ = false;
  if (track.parameters) delay_ = std::clamp(track.parameters->video_delay, 0, max_reordering);
}

void DisplayTimes::push(const Packet& packet, const Picture& picture) {
  if (!needed_) needed_ = packet.pts == no_timestamp && packet.dts != no_timestamp;
  const bool waits = *needed_ && picture.shown;
  if (waits && delay_ == 0) times_.push_back(packet.dts);
  if (waits && delay_ > 0) --delay_;
  held_.push_back({packet.pts, picture.order, waits});
  if (waits && ++waiting_ > max_reordering) time_earliest();
  if (held_.size() > max_held && std::exchange(held_.front().waits, false)) {
    --waiting_;
    if (!times_.empty()) times_.pop_front();
  }
}

void DisplayTimes::finish() {
  while (waiting_ > 0) time_earliest();
}

void DisplayTimes::time_earliest() {
  const auto place = [](const Held& held) { return std::pair(!held.waits, held.order); };
  Held& earliest = *std::min_element(held_.begin(), held_.end(),
                                     [&](const Held& a, const Held& b) { return place(a) < place(b); });
  earliest.waits = false;
  --waiting_;
  if (times_.empty()) return;  // The last pictures follow at the usual rate.
  earliest.pts = times_.front();
  times_.pop_front();
}

std::optional<std::int64_t> DisplayTimes::pop(std::size_t more) {
  if (held_.size() <= more) return std::nullopt;
  for (std::size_t index = 0; index <= more; ++index) {
    if (held_[index].waits) return std::nullopt;
  }
  const std::int64_t pts = held_.front().pts;
  held_.pop_front();
  return pts;
}

}  // namespace cuvio::detail
