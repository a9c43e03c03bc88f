#include "demux/reconnection.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "demux/av_reader.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"
#include "io/silence.hpp"

namespace cuvio::detail {
namespace {

constexpr double first_pause_seconds = 0.1;
constexpr double longest_pause_seconds = 5;

// A playlist starts again some segments before its end.
constexpr double longest_repeat_seconds = 60;

// A packet that is further behind shows that the source has set its clock back.
constexpr double longest_reordering_seconds = 2;

// Some streams mark no key frames.
constexpr int most_passed_over = 600;

double decoding_time(const Packet& packet) {
  return to_seconds(packet.dts != no_timestamp ? packet.dts : packet.pts, packet.time_base);
}

Packet with_extradata(const Packet& packet, std::span<const std::uint8_t> extradata) {
  AvPacket copy = PacketPayload::to_av(packet);
  std::ranges::copy(
      extradata, allocated(av_packet_new_side_data(copy.get(), AV_PKT_DATA_NEW_EXTRADATA, extradata.size())));
  return PacketPayload::from_av(std::move(copy), packet.time_base);
}

}  // namespace

void Reconnection::follow(const std::string& name, const std::vector<Track>& tracks,
                          double patience_seconds) {
  name_ = name;
  tracks_ = tracks;
  patience_seconds_ = patience_seconds;
  for (const Track& track : tracks) states_.push_back({track.extradata});
}

bool Reconnection::recover(const std::optional<Error>& cause, double heard_at,
                           const std::function<Opened()>& connect) {
  // A server that answers and sends nothing has not come back.
  if (!lost_at_) {
    log(LogLevel::warning, "{}: {}; reconnecting", name_, cause ? cause->what() : "it has ended");
    lost_at_ = SilenceTimer::now();
    heard_at_ = heard_at;
    pause_seconds_ = first_pause_seconds;
  }
  for (double left = 0; (left = *lost_at_ + patience_seconds_ - SilenceTimer::now()) > 0;) {
    pause(std::min(pause_seconds_, left));
    pause_seconds_ = std::min(2 * pause_seconds_, longest_pause_seconds);
    try {
      const Opened opened = connect();
      answered_at_ = opened.answered_at;
      match(*opened.container);
      return true;
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code != ErrorCode::io && code != ErrorCode::timed_out && code != ErrorCode::invalid_data) throw;
      log(LogLevel::debug, "{}: {}", name_, error.what());
    }
  }
  if (!cause) return false;
  throw Error(cause->code(),
              fmt::format("{}, and it has not come back within {:g} s", cause->what(), patience_seconds_),
              cause->status());
}

void Reconnection::pause(double seconds) {
  std::unique_lock lock(mutex_);
  if (interrupted_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return is_interrupted_; }))
    fail(ErrorCode::cancelled, "reading was interrupted");
}

/// Each track goes on in the first stream of its codec that no earlier track has taken.
void Reconnection::match(const AVFormatContext& container) {
  const std::span streams(container.streams, container.nb_streams);
  std::vector<int> stream_tracks(streams.size(), -1);
  for (const Track& track : tracks_) {
    const bool is_video = track.kind == TrackKind::video;
    TrackState& state = states_[track.index];
    const auto found = std::ranges::find_if(streams, [&](const AVStream* stream) {
      return stream_tracks[stream->index] < 0 && stream->codecpar->codec_id == codec_id_of(track);
    });
    if (found == streams.end() && is_video) {
      const bool has_video = std::ranges::any_of(
          streams, [](const AVStream* stream) { return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO; });
      fail(has_video ? ErrorCode::unsupported : ErrorCode::invalid_data,
           "it has come back without its {} video", track.codec);
    }
    const AVCodecParameters* const now = found != streams.end() ? (*found)->codecpar : nullptr;
    const std::span extradata =
        now ? std::span(now->extradata, now->extradata_size) : std::span<std::uint8_t>();
    const bool differs = !extradata.empty() && !std::ranges::equal(extradata, state.extradata);
    if (now == nullptr || (differs && !is_video)) {
      log(LogLevel::warning, "{}: track {} ({}) has not come back as it was, and falls silent", name_,
          track.index, track.codec);
      continue;
    }
    if (differs) state.extradata.assign(extradata.begin(), extradata.end());
    state.has_new_extradata = state.has_new_extradata || differs;
    state.is_resuming = true;
    state.passed_over = 0;
    stream_tracks[(*found)->index] = track.index;
  }
  stream_tracks_ = std::move(stream_tracks);
  may_repeat_ = is_playlist(*container.iformat);
}

int Reconnection::track_of(int stream) const {
  if (!stream_tracks_) return stream;
  return stream < std::ssize(*stream_tracks_) ? (*stream_tracks_)[stream] : -1;
}

std::optional<Packet> Reconnection::place(Packet packet) {
  if (lost_at_) {
    if (std::isnan(decoding_time(packet))) return std::nullopt;
    set_clock(decoding_time(packet));
  }
  const Rational time_base = tracks_[packet.track].time_base;
  for (std::int64_t* ticks : {&packet.pts, &packet.dts, &packet.duration})
    *ticks = rescale(*ticks, packet.time_base, time_base);
  packet.time_base = time_base;
  shift(packet, offset_);

  TrackState& state = states_[packet.track];
  if (state.is_resuming && !resumes_with(packet, state)) return std::nullopt;
  if (const double time = decoding_time(packet); !std::isnan(time)) {
    state.last = time;
    state.end = time - state.end < -longest_reordering_seconds ? end_of(packet)
                                                               : std::fmax(state.end, end_of(packet));
  }
  return packet;
}

void Reconnection::set_clock(double first_seconds) {
  const double outage = std::max(answered_at_ - heard_at_, 0.0);
  const double latest = std::ranges::max(states_, {}, &TrackState::end).end;
  const double end = std::isfinite(latest) ? latest : first_seconds;
  const double step = first_seconds + offset_ - end;
  const bool has_kept_its_clock =
      may_repeat_ && step > -longest_repeat_seconds && step < outage + longest_repeat_seconds;
  if (!has_kept_its_clock) offset_ = end + outage - first_seconds;
  lost_at_.reset();
  log(LogLevel::notice, "{}: it is back after {:.1f} s", name_, outage);
  outage_seconds_ += outage;
  ++outages_;
}

bool Reconnection::resumes_with(Packet& packet, TrackState& state) const {
  if (decoding_time(packet) <= state.last) return false;
  const bool is_video = tracks_[packet.track].kind == TrackKind::video;
  if (is_video && !packet.key_frame && ++state.passed_over < most_passed_over) return false;
  if (std::exchange(state.has_new_extradata, false)) packet = with_extradata(packet, state.extradata);
  packet.follows_loss =
      decoding_time(packet) - state.last > 1.5 * to_seconds(packet.duration, packet.time_base);
  PacketPayload::set_follows_hole(packet, is_video);
  state.is_resuming = false;
  return true;
}

void Reconnection::interrupt() noexcept {
  const std::lock_guard lock(mutex_);
  is_interrupted_ = true;
  interrupted_.notify_all();
}

}  // namespace cuvio::detail
