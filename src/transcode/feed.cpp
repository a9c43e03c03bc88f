#include "transcode/feed.hpp"

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/packet_times.hpp"
#include "demux/demuxer_access.hpp"
#include "demux/input_kind.hpp"
#include "demux/subtitle_index.hpp"
#include "index/detours.hpp"
#include "transcode/splicer.hpp"
#include "transcode/video_skipper.hpp"

namespace cuvio::detail {
namespace {

// Audio decoders need what comes just before the start, and so does a deinterlacer.
constexpr double audio_lead = 2;
constexpr double video_lead = 0.1;

}  // namespace

TranscodeFeed::TranscodeFeed(Demuxer& demuxer, Track video, bool may_hold)
    : demuxer_(demuxer),
      video_(std::move(video)),
      clock_can_jump_((DemuxerAccess::container(demuxer).iformat->flags & AVFMT_TS_DISCONT) != 0 ||
                      DemuxerAccess::reconnects(demuxer)),
      can_be_joined_(clock_can_jump_ || kind_of(DemuxerAccess::container(demuxer)) == InputKind::flv),
      may_hold_(may_hold) {}

void TranscodeFeed::prepare(const std::vector<Track>& others, double start) {
  wanted_ = others;
  wanted_.push_back(video_);
  progress_ = {others, video_.index,
               !demuxer_.live() && (demuxer_.seekable() || demuxer_.duration_seconds())};
  has_subtitles_ = std::ranges::count(others, TrackKind::subtitle, &Track::kind) > 0;
  start_ = start;
  has_to_skip_ = std::isfinite(start);
  packets_ = open_packets();
}

PacketSource TranscodeFeed::open_packets() {
  PacketSource packets = [this] { return read_wanted(); };
  if (may_hold_) packets = without_detours(std::move(packets), wanted_);
  if (!can_be_joined_) return packets;
  return [splicer = Splicer(std::move(packets), wanted_, clock_can_jump_, may_hold_,
                            demuxer_.name())]() mutable { return splicer.read(); };
}

std::optional<Packet> TranscodeFeed::read_wanted() {
  for (;;) {
    std::optional<Packet> packet = demuxer_.read();
    if (!packet || std::ranges::find(wanted_, packet->track, &Track::index) != wanted_.end()) return packet;
  }
}

std::optional<Packet> TranscodeFeed::read_timed() {
  for (;;) {
    std::optional<Packet> packet = packets_();
    const std::lock_guard lock(mutex_);
    if (packet) progress_.note(*packet);
    if (!packet || packet->track == video_.index || !(end_of(*packet) < start_ - audio_lead)) return packet;
  }
}

std::optional<Packet> TranscodeFeed::read() {
  if (std::exchange(has_to_skip_, false)) skip_to_start();
  while (!has_passed_end()) {
    std::optional<Packet> packet = ready_.empty() ? read_timed() : std::move(ready_.front());
    if (!ready_.empty()) ready_.pop_front();
    if (!packet) break;
    const std::lock_guard lock(mutex_);
    if (packet->track != video_.index) return packet;
    if (end_) continue;
    extras_.warn_of_new(*packet, video_, demuxer_.name());
    return packet;
  }
  return std::nullopt;
}

void TranscodeFeed::skip_to_start() {
  const std::optional<double> aim = seek_aim();
  for (const bool seeks : {true, false}) {
    if (seeks && !aim) continue;
    VideoSkipper skipper(video_, start_ - video_lead);
    if (!seeks || seek_to(*aim, skipper)) run(skipper);
    const std::deque<Packet> video = skipper.take();
    ready_.insert(ready_.end(), video.begin(), video.end());
    if (!seeks || (skipper.found_entry() && progress_.has_all_from(start_ - audio_lead))) return;
    ready_.clear();
    progress_.restart();
    demuxer_.rewind();
    packets_ = open_packets();
  }
}

/// Nothing if the input has to be read from its beginning.
std::optional<double> TranscodeFeed::seek_aim() const {
  const auto is_far = [&](double time) {
    return time - video_.start_seconds.value_or(INFINITY) > usual_reach;
  };
  // Where the clock can jump, only reading tells what time it is.
  if (!is_far(start_) || !demuxer_.seekable() || can_be_joined_) return std::nullopt;
  const std::optional<double> first =
      has_subtitles_ ? start_of_subtitles_at(DemuxerAccess::container(demuxer_), start_) : start_;
  return first && is_far(*first) ? std::optional(*first - usual_reach) : std::nullopt;
}

bool TranscodeFeed::seek_to(double seconds, VideoSkipper& skipper) {
  std::optional<Packet> first = read_wanted();
  while (first && first->track != video_.index) first = read_wanted();
  if (!first) return false;
  skipper.learn_from(*first);
  Packet aim;
  aim.track = video_.index;
  aim.pts = to_ticks(seconds, video_.time_base);
  return demuxer_.seek_near(aim);
}

void TranscodeFeed::run(VideoSkipper& skipper) {
  std::size_t bytes = 0;
  while (!skipper.has_arrived()) {
    std::optional<Packet> packet = read_timed();
    if (!packet) return;
    if (packet->track == video_.index) {
      skipper.push(*packet);
    } else {
      require_room_before_first_frame(bytes += weight_of(*packet));
      ready_.push_back(std::move(*packet));
    }
  }
}

void TranscodeFeed::end_at(double seconds) {
  const std::lock_guard lock(mutex_);
  end_ = seconds;
}

bool TranscodeFeed::has_passed_end() const {
  const std::lock_guard lock(mutex_);
  return end_ && progress_.has_all_until(*end_);
}

}  // namespace cuvio::detail
