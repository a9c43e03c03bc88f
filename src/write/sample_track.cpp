#include "write/sample_track.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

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
                         std::int64_t bitrate)
    : format_(format),
      converter_(open_audio_converter(track_of_samples(format), codec, bitrate, AudioSearch::quick)),
      track_(converter_->track()) {
  track_.index = index;
  track_.tags = tags;
}

PacketQueue SampleTrack::send(std::span<const float> interleaved) {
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
