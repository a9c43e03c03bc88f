#include "transcode/feed.hpp"

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "demux/demuxer_access.hpp"
#include "transcode/picture_extras.hpp"
#include "transcode/video_skipper.hpp"

namespace cuvio::detail {
namespace {

// In seconds: how far from its frames a file may store audio, or begin a subtitle that is still on show.
constexpr double reach = 30;

// Audio decoders need what comes just before the start, and so does a deinterlacer.
constexpr double audio_lead = 2;
constexpr double video_lead = 0.1;

}  // namespace

TranscodeFeed::TranscodeFeed(Demuxer& demuxer, Track video)
    : demuxer_(demuxer),
      video_(std::move(video)),
      clock_can_jump_((DemuxerAccess::container(demuxer).iformat->flags & AVFMT_TS_DISCONT) != 0),
      can_be_joined_(clock_can_jump_ || demuxer.container() == "flv") {}

void TranscodeFeed::prepare(const std::vector<Track>& others, double start) {
  std::vector<Track> tracks = others;
  tracks.push_back(video_);
  for (const Track& track : tracks) {
    wanted_.push_back(track.index);
    if (track.kind == TrackKind::audio) audio_reached_[track.index] = -INFINITY;
  }
  start_ = start;
  has_to_skip_ = std::isfinite(start);
  if (can_be_joined_)
    splicer_.emplace([this] { return read_wanted(); }, tracks, clock_can_jump_, demuxer_.name());
}

std::optional<Packet> TranscodeFeed::read_wanted() {
  for (;;) {
    std::optional<Packet> packet = demuxer_.read();
    if (!packet || std::ranges::find(wanted_, packet->track) != wanted_.end()) return packet;
  }
}

std::optional<Packet> TranscodeFeed::read_spliced() {
  for (;;) {
    std::optional<Packet> packet = splicer_ ? splicer_->read() : read_wanted();
    if (!packet || packet->track == video_.index || !(end_of(*packet) < start_ - audio_lead)) return packet;
  }
}

std::optional<Packet> TranscodeFeed::read() {
  if (std::exchange(has_to_skip_, false)) skip_to_start();
  while (!has_passed_end()) {
    std::optional<Packet> packet = ready_.empty() ? read_spliced() : std::move(ready_.front());
    if (!ready_.empty()) ready_.pop_front();
    if (!packet) break;
    const std::lock_guard lock(mutex_);
    if (packet->track == video_.index) {
      reached_ = std::fmax(reached_, start_of(*packet));
      if (end_) continue;
      if (!has_captions_ && has_captions(*packet)) {
        has_captions_ = true;
        log(LogLevel::warning, "{}: the closed captions inside its video are left out", demuxer_.name());
      }
      return packet;
    }
    if (const auto audio = audio_reached_.find(packet->track); audio != audio_reached_.end()) {
      audio->second = std::fmax(audio->second, start_of(*packet));
    }
    return packet;
  }
  return std::nullopt;
}

void TranscodeFeed::skip_to_start() {
  const bool far = start_ - video_.start_seconds.value_or(INFINITY) > reach;
  // Where the clock can jump, only reading tells what time it is.
  for (const bool seeks : {true, false}) {
    if (seeks && !(far && demuxer_.seekable() && !can_be_joined_)) continue;
    VideoSkipper skipper(video_, start_ - video_lead);
    if (!seeks || seek_before_start(skipper)) run(skipper);
    const std::deque<Packet> video = skipper.take();
    ready_.insert(ready_.end(), video.begin(), video.end());
    if (!seeks || skipper.found_entry()) return;
    ready_.clear();
    demuxer_.rewind();
  }
}

bool TranscodeFeed::seek_before_start(VideoSkipper& skipper) {
  std::optional<Packet> first = read_wanted();
  while (first && first->track != video_.index) first = read_wanted();
  if (!first) return false;
  skipper.learn_from(*first);
  Packet aim;
  aim.track = video_.index;
  aim.pts = to_ticks(start_ - reach, video_.time_base);
  return demuxer_.seek_near(aim);
}

void TranscodeFeed::run(VideoSkipper& skipper) {
  std::size_t bytes = 0;
  while (!skipper.has_arrived()) {
    std::optional<Packet> packet = read_spliced();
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
  if (!end_) return false;
  return reached_ > *end_ + reach ||
         std::ranges::all_of(audio_reached_, [&](const auto& audio) { return audio.second >= *end_; });
}

}  // namespace cuvio::detail
