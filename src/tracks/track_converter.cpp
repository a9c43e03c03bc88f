#include "tracks/track_converter.hpp"

#include <array>

#include "base/fail.hpp"
#include "encode/libavcodec/calls.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {

std::string name_of(const AVChannelLayout& layout) {
  std::array<char, 128> name{};
  av_channel_layout_describe(&layout, name.data(), name.size());
  return name.data();
}

Recoder::Recoder(const Track& source, const char* encoder_name) : TrackConverter(source) {
  const AvCodecParameters parameters = parameters_of(source);
  const AVCodec* const decoder = avcodec_find_decoder(parameters->codec_id);
  const AVCodec* const encoder = avcodec_find_encoder_by_name(encoder_name);
  if (parameters->codec_id == AV_CODEC_ID_NONE)
    fail(ErrorCode::unsupported, "FFmpeg does not know its codec");
  if (decoder == nullptr) fail(ErrorCode::unsupported, "FFmpeg has no decoder for {}", source.codec);
  if (encoder == nullptr) fail(ErrorCode::unsupported, "FFmpeg was built without {}", encoder_name);
  decoder_ = make_codec_context(decoder);
  check_av(avcodec_parameters_to_context(decoder_.get(), parameters.get()), "set up the decoder");
  decoder_->pkt_timebase = to_av(source.time_base);
  check_av(avcodec_open2(decoder_.get(), nullptr, nullptr), "open the decoder");
  encoder_ = make_codec_context(encoder);
  encoder_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
}

void Recoder::open_encoder() {
  check_av(avcodec_open2(encoder_.get(), nullptr, nullptr), fmt::format("open {}", encoder_->codec->name));
  Track converted = track_of(*encoder_, from_av(encoder_->time_base));
  converted.tags = track().tags;
  converted.disposition = track().disposition;
  set_track(std::move(converted));
}

}  // namespace cuvio::detail
