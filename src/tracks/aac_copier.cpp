#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "encode/libavcodec/calls.hpp"
#include "ffmpeg/packets.hpp"
#include "tracks/resampler.hpp"
#include "tracks/track_converter.hpp"

namespace cuvio::detail {
namespace {

constexpr int frame_samples = 1024;
constexpr int low_complexity = 2;  // The audio object type.
constexpr int max_filled_seconds = 10;

// By their numbers in a configuration. These are the ones that the converter makes.
constexpr int first_rate_number = 3;
constexpr int rates[] = {48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000};

using Configuration = std::vector<std::uint8_t>;

Configuration configuration(int object_type, int rate_number, int channel_number) {
  return {static_cast<std::uint8_t>(object_type << 3 | rate_number >> 1),
          static_cast<std::uint8_t>((rate_number & 1) << 7 | channel_number << 3)};
}

/// Empty unless it is mono, stereo or 5.1 in AAC-LC.
Configuration configuration_of(const AVCodecParameters& audio) {
  const auto* const rate = std::ranges::find(rates, audio.sample_rate);
  const int channels = audio.ch_layout.nb_channels;
  if (audio.profile != low_complexity - 1 || rate == std::end(rates)) return {};
  if (channels != 1 && channels != 2 && channels != 6) return {};
  return configuration(low_complexity, first_rate_number + static_cast<int>(rate - rates), channels);
}

/// The packet without its ADTS header, if that says that it is one frame in this configuration.
std::optional<Packet> without_header(const Packet& packet, const Configuration& wanted) {
  const std::span<const std::uint8_t> bytes = packet.data();
  if (bytes.size() < 10 || bytes[0] != 0xff || (bytes[1] & 0xf6) != 0xf0 || (bytes[6] & 3) != 0) return {};
  const int channel_number = (bytes[2] & 1) << 2 | bytes[3] >> 6;
  if (configuration((bytes[2] >> 6) + 1, bytes[2] >> 2 & 15, channel_number) != wanted) return {};
  const int header_bytes = (bytes[1] & 1) != 0 ? 7 : 9;
  AvPacket frame = PacketPayload::to_av(packet);
  frame->data += header_bytes;
  frame->size -= header_bytes;
  return PacketPayload::from_av(std::move(frame), packet.time_base);
}

Packet silent_packet(const AVCodecParameters& audio) {
  const AvCodecContext encoder = make_codec_context(avcodec_find_encoder_by_name("aac"));
  encoder->sample_fmt = AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = audio.sample_rate;
  av_channel_layout_default(&encoder->ch_layout, audio.ch_layout.nb_channels);
  encoder->flags |= AV_CODEC_FLAG_BITEXACT;
  check_av(avcodec_open2(encoder.get(), nullptr, nullptr), "open aac");
  PacketQueue packets;
  const AvFrame silence = make_silence(*encoder, frame_samples);
  for (silence->pts = 0; packets.empty(); silence->pts += frame_samples) {
    encode_frame(*encoder, silence.get(), {1, audio.sample_rate}, packets);
  }
  return Packet(packets.front().data());
}

class AacCopier final : public TrackConverter {
 public:
  AacCopier(const Track& source, const Configuration& configuration)
      : TrackConverter(source), source_(source) {
    Track copy = source;
    copy.time_base = {1, source.sample_rate()};
    if (copy.extradata.empty()) copy.extradata = configuration;
    set_track(std::move(copy));
  }

  void send(const Packet& packet, PacketQueue& packets) override {
    const bool has_headers = source_.extradata.empty();
    if (const std::optional<Packet> frame =
            has_headers ? without_header(packet, track().extradata) : packet) {
      flush(packets);
      return place(*frame, packets);
    }
    if (!converter_) converter_ = open_audio_converter(source_, "aac");
    PacketQueue converted;
    converter_->send(packet, converted);
    for (const Packet& frame : converted) place(frame, packets);
  }

  void flush(PacketQueue& packets) override {
    if (!converter_) return;
    PacketQueue converted;
    const std::unique_ptr<TrackConverter> converter = std::move(converter_);
    converter->flush(converted);
    if (!converter->later_channels().empty()) note_later_channels(converter->later_channels());
    for (const Packet& frame : converted) place(frame, packets);
  }

 private:
  void place(Packet frame, PacketQueue& packets) {
    const Rational time_base = track().time_base;
    const int rounding = time_base.den / 500;  // Of a container that counts in milliseconds.
    std::int64_t pts = rescale(frame.pts, frame.time_base, time_base);
    const bool is_known = pts > -max_samples && pts < max_samples;
    if (next_pts_ == no_timestamp) next_pts_ = is_known ? pts : 0;
    if (!is_known || std::abs(pts - next_pts_) <= rounding) pts = next_pts_;
    if (pts <= next_pts_ - frame_samples) return;  // It repeats a time that has been filled.
    fill_gap(pts, packets);

    // Only a last frame is shorter.
    const std::int64_t duration = rescale(frame.duration, frame.time_base, time_base);
    const bool is_cut = !PacketPayload::side_data(frame, AV_PKT_DATA_SKIP_SAMPLES).empty();
    const bool is_short = duration > 0 && duration < frame_samples - (is_cut ? 0 : rounding);
    append(std::move(frame), pts, is_short ? duration : frame_samples, packets);
    next_pts_ = pts + frame_samples;
  }

  /// Silence comes in whole frames, so what a gap leaves unfilled counts towards the next.
  void fill_gap(std::int64_t pts, PacketQueue& packets) {
    const std::int64_t gap = pts - next_pts_;
    if (gap > std::int64_t{max_filled_seconds} * track().time_base.den) return;
    owed_samples_ += gap;
    if (gap < frame_samples / 4) return;
    const std::int64_t frames =
        std::min(owed_samples_ + frame_samples / 2, gap + frame_samples) / frame_samples;
    for (std::int64_t frame = 0; frame < frames; ++frame) {
      if (silence_.data().empty()) silence_ = silent_packet(*source_.parameters);
      append(silence_, next_pts_ + gap * frame / frames, gap / frames, packets);
      owed_samples_ -= frame_samples;
    }
  }

  void append(Packet frame, std::int64_t pts, std::int64_t duration, PacketQueue& packets) const {
    frame.time_base = track().time_base;
    frame.pts = frame.dts = pts;
    frame.duration = duration;
    frame.key_frame = true;
    packets.push_back(std::move(frame));
  }

  Track source_;
  std::unique_ptr<TrackConverter> converter_;
  Packet silence_;
  std::int64_t next_pts_ = no_timestamp;
  std::int64_t owed_samples_ = 0;
};

/// Empty unless silence can be coded for the track.
Configuration plain_configuration(const Track& track) {
  if (track.codec != "aac" || !track.parameters || avcodec_find_encoder_by_name("aac") == nullptr) return {};
  const Configuration plain = configuration_of(*track.parameters);
  const Configuration& own = track.extradata;
  const bool matches =
      own.empty() || (own.size() >= 2 && Configuration(own.begin(), own.begin() + 2) == plain);
  return matches ? plain : Configuration();
}

}  // namespace

std::unique_ptr<TrackConverter> open_aac_copier(const Track& source) {
  const Configuration plain = plain_configuration(source);
  return plain.empty() ? nullptr : std::make_unique<AacCopier>(source, plain);
}

PacketQueue aac_silence_before(const Track& track, const Packet& first) {
  constexpr std::int64_t most_frames = 1 << 20;  // Six hours.
  PacketQueue packets;
  if (first.pts == no_timestamp || plain_configuration(track).empty()) return packets;
  const Rational time_base{1, track.sample_rate()};
  const std::int64_t end = rescale(first.pts, first.time_base, time_base);
  if (end < frame_samples || end / frame_samples > most_frames) return packets;
  Packet silence = silent_packet(*track.parameters);
  silence.time_base = time_base;
  silence.duration = frame_samples;
  silence.key_frame = true;
  for (silence.pts = end % frame_samples; silence.pts < end; silence.pts += frame_samples) {
    silence.dts = silence.pts;
    packets.push_back(silence);
  }
  return packets;
}

}  // namespace cuvio::detail
