#include "write/sample_track.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/log.hpp"

namespace cuvio::detail {
namespace {

Track track_of_samples(const AudioFormat& format) {
  validate_audio_format(format);
  AvCodecParameters parameters(allocated(avcodec_parameters_alloc()));
  parameters->codec_type = AVMEDIA_TYPE_AUDIO;
  parameters->codec_id = AV_CODEC_ID_PCM_F32LE;
  parameters->sample_rate = format.sample_rate;
  av_channel_layout_default(&parameters->ch_layout, format.channels);
  Track track{.kind = TrackKind::audio, .codec = "pcm_f32le", .time_base = {1, format.sample_rate}};
  track.parameters = std::move(parameters);
  return track;
}

}  // namespace

SampleTrack::SampleTrack(int index, const AudioFormat& format, const Tags& tags, const std::string& codec,
                         std::int64_t bitrate, std::string output)
    : output_(std::move(output)),
      format_(format),
      converter_(open_audio_converter(track_of_samples(format), codec, bitrate, AudioSearch::quick)),
      track_(converter_->track()) {
  track_.index = index;
  track_.tags = tags;
  if (const AVChannelLayout& coded = track_.parameters->ch_layout; coded.nb_channels != format.channels) {
    log(LogLevel::notice, "{}: the samples' channels are changed from {} to {}", output_,
        name_of(track_of_samples(format).parameters->ch_layout), name_of(coded));
  }
}

void SampleTrack::watch_range(std::span<const float> samples) {
  // A model overshoots a little, and that is no mistake.
  const auto outside = std::ranges::count_if(samples, [](float sample) { return std::abs(sample) > 1.1F; });
  has_warned_ = outside * 10 > std::ssize(samples);
  if (!has_warned_) return;
  log(LogLevel::warning, "{}: about {}% of the audio samples lie outside -1 to 1 and are clipped; scale them",
      output_, 100 * outside / std::ssize(samples));
}

PacketQueue SampleTrack::send(std::span<const float> interleaved) {
  if (!has_warned_) watch_range(interleaved);
  // AAC's encoder fails at a sample that is not a number.
  std::vector<float> sane(interleaved.size());
  std::ranges::transform(interleaved, sane.begin(), [](float sample) {
    return std::isnan(sample) ? 0 : std::clamp(sample, -1.0F, 1.0F);
  });
  Packet samples({reinterpret_cast<const std::uint8_t*>(sane.data()), sane.size() * sizeof(float)});
  samples.time_base = {1, format_.sample_rate};
  samples.pts = samples.dts = sent_;
  samples.duration = std::ssize(sane) / format_.channels;
  sent_ += samples.duration;
  PacketQueue packets;
  converter_->send(samples, packets);
  return labelled(std::move(packets));
}

PacketQueue SampleTrack::flush() {
  PacketQueue packets;
  converter_->flush(packets);
  return labelled(std::move(packets));
}

PacketQueue SampleTrack::labelled(PacketQueue packets) const {
  for (Packet& packet : packets) packet.track = track_.index;
  return packets;
}

}  // namespace cuvio::detail
