#include "cuvio/audio.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/packet_times.hpp"
#include "cuvio/demuxer.hpp"
#include "index/detours.hpp"
#include "tracks/late_audio.hpp"
#include "tracks/sound_clock.hpp"
#include "tracks/track_converter.hpp"

namespace cuvio {
namespace detail {
namespace {

// A decoder needs what comes just before the start, and MP3 at a low rate needs the most.
constexpr double lead_seconds = 1;
constexpr std::int64_t max_floats = std::int64_t{1} << 31;

void validate_stretch(const ReadAudioOptions& options) {
  const auto is_time = [](std::optional<double> seconds) { return std::abs(seconds.value_or(0)) < 1e10; };
  if (!is_time(options.start_seconds) || !is_time(options.end_seconds))
    fail(ErrorCode::invalid_argument, "the start and the end must be finite times in seconds");
  if (options.start_seconds && options.end_seconds && *options.end_seconds < *options.start_seconds)
    fail(ErrorCode::invalid_argument, "the end, {} s, is before the start, {} s", *options.end_seconds,
         *options.start_seconds);
  validate_audio_format({options.sample_rate.value_or(48000), options.channels.value_or(2)});
}

Track chosen_audio(Demuxer& demuxer, std::optional<int> index) {
  std::vector<Track> audio = demuxer.tracks();
  std::erase_if(audio, [&](const Track& track) {
    return track.kind != TrackKind::audio || (index && track.index != index);
  });
  if (audio.empty() && index) fail(ErrorCode::invalid_argument, "it has no audio track {}", *index);
  if (audio.empty()) fail(ErrorCode::invalid_data, "it has no audio");
  std::stable_partition(audio.begin(), audio.end(),
                        [](const Track& track) { return (track.disposition & AV_DISPOSITION_DEFAULT) != 0; });
  audio.resize(1);
  describe_late_audio(demuxer, audio);
  return audio.front();
}

/// Only these have an index by which a seek lands on exact times.
bool has_exact_index(const Demuxer& demuxer) {
  return demuxer.container().starts_with("mov,") || demuxer.container().starts_with("matroska,");
}

/// The track's first packet, or one that is at least that early.
std::optional<Packet> read_from(Demuxer& demuxer, const Track& track, double seconds) {
  if (!has_exact_index(demuxer) || !demuxer.seekable() || !(seconds > track.start_seconds.value_or(0)))
    return demuxer.read();
  Packet aim;
  aim.track = track.index;
  aim.pts = to_ticks(seconds, track.time_base);
  if (demuxer.seek_near(aim)) {
    std::optional<Packet> first = demuxer.read();
    if (first && start_of(*first) <= seconds) return first;
  }
  demuxer.rewind();
  return demuxer.read();
}

SoundClock sound_from(Demuxer& demuxer, const Track& audio, double seconds) {
  std::optional<Track> video;
  if (!has_exact_index(demuxer) && std::ranges::count(demuxer.tracks(), TrackKind::video, &Track::kind) > 0)
    video = demuxer.best_video_track();
  demuxer.select_tracks({audio.index, video.value_or(audio).index});
  PacketSource packets = [&demuxer, first = read_from(demuxer, audio, seconds)]() mutable {
    return first ? std::exchange(first, std::nullopt) : demuxer.read();
  };
  if (!demuxer.live()) packets = without_detours(std::move(packets), {audio, video.value_or(audio)});
  return {std::move(packets), audio, video};
}

/// The samples that are asked for, filled in by their times.
class Stretch {
 public:
  Stretch(AudioFormat format, const ReadAudioOptions& options) : options_(options), result_{format} {
    if (options.start_seconds) begin_at(*options.start_seconds);
  }

  bool is_full() const noexcept { return is_full_; }

  void take(PacketQueue& decoded) {
    for (const Packet& packet : decoded) {
      if (!first_) begin_at(std::fmin(start_of(packet), options_.end_seconds.value_or(INFINITY)));
      const std::int64_t channels = result_.format.channels;
      const std::int64_t from = (packet.pts - *first_) * channels;
      const std::int64_t to = from + std::ssize(packet.data()) / std::int64_t{sizeof(float)};
      if (!options_.end_seconds) grow_to(to);
      const std::int64_t low = std::max<std::int64_t>(from, 0);
      const std::int64_t high = std::min<std::int64_t>(to, std::ssize(result_.samples));
      if (low < high)
        std::memcpy(&result_.samples[low], &packet.data()[(low - from) * sizeof(float)],
                    (high - low) * sizeof(float));
      is_full_ = options_.end_seconds && to >= std::ssize(result_.samples);
    }
    decoded.clear();
  }

  AudioSamples release() { return std::move(result_); }

 private:
  void begin_at(double seconds) {
    const auto [rate, channels] = result_.format;
    first_ = std::llround(seconds * rate);
    result_.start_seconds = static_cast<double>(*first_) / rate;
    // By the length, so that stretches of one length get as many samples wherever they start.
    if (options_.end_seconds) grow_to(std::llround((*options_.end_seconds - seconds) * rate) * channels);
  }

  void grow_to(std::int64_t floats) {
    if (floats > max_floats)
      fail(ErrorCode::unsupported,
           "its samples are beyond the limit of 8 GiB; read them in shorter stretches");
    if (floats > std::ssize(result_.samples)) result_.samples.resize(floats);
  }

  const ReadAudioOptions& options_;
  AudioSamples result_;
  std::optional<std::int64_t> first_;  // The number of the first sample, on the file's clock.
  bool is_full_ = false;
};

AudioSamples decode_stretch(Demuxer& demuxer, const ReadAudioOptions& options) {
  if (demuxer.live() && !options.end_seconds)
    fail(ErrorCode::invalid_argument, "it is live, so its sound needs an end");
  const Track track = chosen_audio(demuxer, options.track);
  const std::unique_ptr<TrackConverter> decoder =
      open_audio_decoder(track, options.sample_rate, options.channels);
  const AVCodecParameters& made = *decoder->track().parameters;
  Stretch stretch({made.sample_rate, made.ch_layout.nb_channels}, options);

  const double first_needed = options.start_seconds.value_or(-INFINITY) - lead_seconds;
  PacketQueue decoded;
  bool has_begun = false;
  bool has_loss = false;
  SoundClock sound = sound_from(demuxer, track, first_needed);
  while (const std::optional<Packet> packet = sound.read()) {
    has_begun = has_begun || !(end_of(*packet) < first_needed);
    if (!has_begun) continue;
    has_loss = has_loss || packet->damaged || packet->follows_loss;
    decoder->send(*packet, decoded);
    stretch.take(decoded);
    if (stretch.is_full()) break;
  }
  if (!stretch.is_full()) {
    decoder->flush(decoded);
    stretch.take(decoded);
  }
  const bool is_cut_off = !stretch.is_full() && demuxer.truncated();
  if (has_loss || is_cut_off || decoder->damaged_packets() > 0) {
    const char* const fault = is_cut_off ? "it is cut off" : "its sound is damaged";
    if (options.strict) fail(ErrorCode::invalid_data, "{}", fault);
    log(LogLevel::warning, "{}: {}, and some samples are missing or silent", demuxer.name(), fault);
  }
  return stretch.release();
}

}  // namespace

void validate_audio_format(const AudioFormat& format) {
  if (format.sample_rate < 1000 || format.sample_rate > 768'000)
    fail(ErrorCode::invalid_argument, "the sample rate must be from 1000 to 768000, not {}",
         format.sample_rate);
  if (format.channels < 1 || format.channels > 8)
    fail(ErrorCode::invalid_argument, "audio must have from 1 to 8 channels, not {}", format.channels);
}

}  // namespace detail

AudioSamples read_audio(const Input& input, const ReadAudioOptions& options) {
  detail::validate_stretch(options);
  Demuxer demuxer(input, {.stop = options.stop});
  return detail::naming(demuxer.name(), [&] { return detail::decode_stretch(demuxer, options); });
}

}  // namespace cuvio
