#include "tracks/sound_clock.hpp"

#include <algorithm>
#include <utility>

#include "base/packet_times.hpp"

namespace cuvio::detail {
namespace {

constexpr int pictures_around_a_restart = 8;

// The video restarts within so many packets of the audio, or not at all.
constexpr std::size_t max_sound_ahead = 256;

/// Returns by how many seconds the packet has moved the timeline's offset.
double restart_by(Timeline& timeline, std::int64_t ticks, const Packet& packet) {
  if (ticks == no_timestamp || packet.discard) return 0;
  const std::int64_t before = timeline.offset();
  std::int64_t duration = packet.duration;
  timeline.stamp(ticks, duration);
  return to_seconds(timeline.offset() - before, packet.time_base);
}

}  // namespace

SoundClock::SoundClock(PacketSource source, const Track& audio, const std::optional<Track>& video)
    : source_(std::move(source)), audio_track_(audio.index), audio_(audio) {
  if (video) video_.emplace(*video);
}

std::optional<Packet> SoundClock::read() {
  while (ahead_.empty()) {
    if (!read_ahead()) return std::nullopt;
  }
  Packet packet = std::move(ahead_.front());
  ahead_.pop_front();
  if (const double step = restart_by(audio_, packet.pts, packet); step != 0)
    offset_ = offset_after_restart(step);
  shift(packet, offset_);
  return packet;
}

bool SoundClock::read_ahead() {
  std::optional<Packet> packet = source_();
  if (!packet) return false;
  packet->track == audio_track_ ? ahead_.push_back(std::move(*packet)) : follow_video(*packet);
  return true;
}

void SoundClock::follow_video(const Packet& packet) {
  if (!video_) return;
  if (restart_by(*video_, packet.dts, packet) != 0 && !std::isnan(video_end_)) {
    video_resumes_ = std::exchange(video_end_, NAN) + video_offset_;
    video_offset_ = -INFINITY;
    unsettled_ = pictures_around_a_restart;
  }
  if (unsettled_ > 0) {
    --unsettled_;
    video_offset_ = std::fmax(video_offset_, video_resumes_ - start_of(packet));
  }
  video_end_ = std::fmax(video_end_, end_of(packet));
}

double SoundClock::offset_after_restart(double own_step) {
  if (!video_ || own_step < 0) return offset_ + own_step;
  const auto has_restarted = [&] { return video_offset_ > offset_ + own_step / 2; };
  while (!(has_restarted() && unsettled_ == 0) && ahead_.size() < max_sound_ahead && read_ahead()) continue;
  return has_restarted() ? video_offset_ : offset_ + own_step;
}

}  // namespace cuvio::detail
