#include "demux/h264_probe.hpp"

#include "demux/input_kind.hpp"
#include "ffmpeg/log.hpp"
#include "ffmpeg/packets.hpp"

namespace cuvio::detail {

bool headers_suffice(const AVFormatContext& container, const AVStream& stream) {
  return stream.codecpar->codec_id == AV_CODEC_ID_H264 && kind_of(container) == InputKind::iso_media;
}

bool read_h264_headers(AVCodecParameters& parameters, const Packet& packet) {
  const AVCodec* const codec = avcodec_find_decoder(AV_CODEC_ID_H264);
  if (codec == nullptr) return true;
  const AvCodecContext decoder = make_codec_context(codec);
  check_av(avcodec_parameters_to_context(decoder.get(), &parameters), "read the H.264 headers");
  // The decoder has published the format by the time it asks for a picture's memory.
  decoder->get_buffer2 = [](AVCodecContext*, AVFrame*, int) { return AVERROR_EXIT; };
  decoder->log_level_offset = silent_log_offset;  // It would report that refusal as an error.
  if (avcodec_open2(decoder.get(), codec, nullptr) < 0) return true;
  avcodec_send_packet(decoder.get(), PacketPayload::to_av(packet).get());
  if (decoder->pix_fmt == AV_PIX_FMT_NONE) return false;
  check_av(avcodec_parameters_from_context(&parameters, decoder.get()), "read the H.264 headers");
  return true;
}

}  // namespace cuvio::detail
