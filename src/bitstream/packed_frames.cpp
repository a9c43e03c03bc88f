#include "bitstream/packed_frames.hpp"

#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {

FrameUnpacker::FrameUnpacker(const Track& track) {
  if (codec_id_of(track) != AV_CODEC_ID_MPEG4) return;
  AVBSFContext* filter = nullptr;
  check_av(av_bsf_list_parse_str("mpeg4_unpack_bframes", &filter),
           "find FFmpeg's filter for packed B-frames");
  filter_.reset(filter);
  check_av(avcodec_parameters_copy(filter->par_in, parameters_of(track).get()), "copy codec parameters");
  check_av(av_bsf_init(filter), "start FFmpeg's filter for packed B-frames");
}

Packet FrameUnpacker::unpack(const Packet& packet) {
  if (!filter_) return packet;
  AvPacket filtered = PacketPayload::to_av(packet);
  check_av(av_bsf_send_packet(filter_.get(), filtered.get()), "unpack B-frames");
  check_av(av_bsf_receive_packet(filter_.get(), filtered.get()), "unpack B-frames");
  return PacketPayload::from_av(std::move(filtered), packet.time_base);
}

void FrameUnpacker::reset() {
  if (filter_) av_bsf_flush(filter_.get());
}

}  // namespace cuvio::detail
