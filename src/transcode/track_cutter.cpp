#include "transcode/track_cutter.hpp"

#include <algorithm>
#include <utility>

#include "base/packet_times.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"
#include "write/tracks.hpp"

namespace cuvio::detail {
namespace {

// In seconds. Opus takes the longest to settle: 80 ms.
constexpr double lead_in = 0.1;

// Newer versions of libavformat also count what an edit list hides as a codec's priming.
constexpr double max_priming = 0.15;

// The end moves a little, to that of a frame.
constexpr double end_doubt = 0.2;

/// Opus has its priming in its header too, so that stays.
AvCodecParameters without_priming(const Track& audio) {
  AvCodecParameters parameters = parameters_of(audio);
  const std::vector<std::uint8_t>& header = audio.extradata;
  parameters->initial_padding =
      audio.codec == "opus" && header.size() > 11 ? header[10] | header[11] << 8 : 0;
  return parameters;
}

void retime(Packet& packet, Rational time_base) {
  for (std::int64_t* ticks : {&packet.pts, &packet.dts, &packet.duration}) {
    *ticks = rescale(*ticks, packet.time_base, time_base);
  }
  packet.time_base = time_base;
}

}  // namespace

TrackCutter::TrackCutter(const Track& track, bool cuts_start, double end, Sink sink)
    : track_(track), cuts_start_(cuts_start), end_(end), sink_(std::move(sink)), timeline_(track) {
  if (track.kind != TrackKind::audio || track.sample_rate() <= 0) return;
  sample_time_ = {1, track.sample_rate()};
  const double priming = to_seconds(track.parameters->initial_padding, sample_time_);
  const bool keeps_priming = !cuts_start && priming <= max_priming;
  lead_seconds_ = cuts_start ? lead_in : keeps_priming ? priming : 0;
  if (!keeps_priming && priming > 0) track_.parameters = without_priming(track);
  if (track.codec.starts_with("pcm_") && !track.codec.ends_with("_planar")) {
    sample_bytes_ = av_get_exact_bits_per_sample(track.parameters->codec_id) / 8 * track.channels();
  }
}

Track TrackCutter::track() const {
  Track track = track_;
  track.start_seconds = 0;
  if (!sample_time_.known()) return track;
  track.time_base = sample_time_;
  if (cuts_start_ && sample_bytes_ == 0) track.tags[lead_in_tag] = std::string("1");
  return track;
}

/// Sound cannot be played faster to catch up, so where it only overlaps itself, that is left to the writer.
void TrackCutter::follow_restarts(Packet& packet) {
  std::int64_t pts = packet.pts;
  std::int64_t duration = packet.duration;
  if (pts == no_timestamp) return;
  if (!packet.discard) timeline_.stamp(pts, duration);
  shift(packet, to_seconds(timeline_.offset(), packet.time_base));
}

void TrackCutter::add(Packet packet) {
  if (track_.kind == TrackKind::audio) follow_restarts(packet);
  if (sample_time_.known()) retime(packet, sample_time_);
  // The demuxer cannot time sound that began too late for it to learn the format.
  if (sample_time_.known() && packet.duration == 0) packet.duration = track_.parameters->frame_size;
  if (packet.pts == no_timestamp) packet.pts = packet.dts != no_timestamp ? packet.dts : next_pts_;
  if (packet.pts == no_timestamp) packet.pts = to_ticks(track_.start_seconds.value_or(0), packet.time_base);
  next_pts_ = to_ticks(end_of(packet), packet.time_base);
  if (start_of(packet) > end_ + end_doubt) return;
  held_.push_back(std::move(packet));
  if (origin_) release();
}

void TrackCutter::begin(double origin) {
  origin_ = origin;
  release();
}

double TrackCutter::end_of_held(std::size_t index) const {
  const Packet& packet = held_[index];
  if (packet.duration > 0 || track_.kind != TrackKind::audio) return end_of(packet);
  return index + 1 < held_.size() ? start_of(held_[index + 1]) : INFINITY;
}

/// Before the first packet that is played, audio keeps one more, or as many as its decoder needs.
void TrackCutter::drop_early_packets() {
  const bool is_coded_audio = sample_time_.known() && sample_bytes_ == 0;
  const double tick = track_.time_base.value();
  const auto is_early = [&] {
    if (!is_coded_audio) return start_of(held_[0]) < *origin_ && end_of_held(0) < *origin_ + tick / 2;
    return held_.size() > 1 && end_of_held(1) < *origin_ + sample_time_.value() / 2 &&
           end_of_held(0) < *origin_ - lead_seconds_ + tick / 2;
  };
  while (!held_.empty() && is_early()) held_.pop_front();
}

bool TrackCutter::reaches_origin() {
  if (has_begun_) return true;
  drop_early_packets();
  return !held_.empty() && (track_.kind != TrackKind::audio || end_of(held_.back()) > *origin_);
}

void TrackCutter::release() {
  if (!reaches_origin()) return;
  while (!held_.empty() && end_of_held(0) < end_ - end_doubt) hand_on_first(INFINITY);
}

void TrackCutter::finish(double end) {
  if (!reaches_origin()) return;
  const double rounding = sample_time_.known() ? sample_time_.value() / 2 : 0;
  while (!held_.empty() && start_of(held_.front()) + rounding < end) hand_on_first(end);
  held_.clear();
}

void TrackCutter::hand_on_first(double end) {
  const double until = end_of_held(0);
  Packet packet = std::move(held_.front());
  held_.pop_front();
  has_begun_ = true;
  if (sample_time_.known()) {
    cut_audio(packet, until, end);
  } else if (const double start = std::max(start_of(packet), *origin_);
             start > start_of(packet) || until > end) {
    packet.pts = packet.dts = to_ticks(start, packet.time_base);
    packet.duration =
        std::max<std::int64_t>(0, to_ticks(std::min(until, end), packet.time_base) - packet.pts);
  }
  shift(packet, -*origin_);
  if (!packet.data().empty()) sink_(packet);
}

void TrackCutter::cut_audio(Packet& packet, double until, double end) const {
  const auto samples_to = [&](double time) {
    return to_ticks(to_seconds(to_ticks(time, sample_time_), sample_time_) - start_of(packet), sample_time_);
  };
  if (sample_bytes_ > 0) {
    packet = with_samples(packet, samples_to(*origin_), samples_to(end));
  } else if (std::isfinite(until) && samples_to(until) > samples_to(end)) {
    packet.duration = samples_to(end);
    packet = PacketPayload::with_discard_padding(packet, samples_to(until) - samples_to(end));
  }
}

Packet TrackCutter::with_samples(const Packet& packet, std::int64_t first, std::int64_t end) const {
  const std::int64_t count = std::ssize(packet.data()) / sample_bytes_;
  if (first <= 0 && end >= count) return packet;
  first = std::clamp<std::int64_t>(first, 0, count);
  end = std::clamp(end, first, count);
  Packet part = PacketPayload::with_data(
      packet, packet.data().subspan(first * sample_bytes_, (end - first) * sample_bytes_));
  shift(part, to_seconds(first, sample_time_));
  part.duration = end - first;
  return part;
}

}  // namespace cuvio::detail
