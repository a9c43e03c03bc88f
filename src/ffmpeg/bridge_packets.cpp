// Packets and their tracks, both ways.

#include "cuvio/ffmpeg.hpp"
#include "ffmpeg/compat.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::ffmpeg {

PacketPtr to_av(const Packet& packet) { return detail::PacketPayload::to_av(packet); }

Packet from_av(const AVPacket& packet, Rational time_base) {
  detail::AvPacket shared = detail::make_av_packet();
  detail::check_av(av_packet_ref(shared.get(), &packet), "reference a packet");
  return detail::PacketPayload::from_av(std::move(shared),
                                        time_base.known() ? time_base : detail::from_av(packet.time_base));
}

ParametersPtr to_av(const Track& track) {
  ParametersPtr parameters = detail::parameters_of(track);
  detail::set_frame_rate(*parameters, track.video.frame_rate);
  return parameters;
}

Track from_av(const AVCodecParameters& parameters, Rational time_base) {
  Track track = detail::track_of(parameters, time_base);
  track.video.frame_rate = detail::frame_rate_of(parameters);
  return track;
}

}  // namespace cuvio::ffmpeg
