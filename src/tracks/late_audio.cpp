#include "tracks/late_audio.hpp"

#include <map>

#include "base/packet_times.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"
#include "mux/container.hpp"

namespace cuvio::detail {
namespace {

/// False if the packet alone does not tell the format.
bool describe_by(const Packet& packet, Track& track) {
  AvCodecParameters parameters = parameters_of(track);
  const AVCodec* const codec = avcodec_find_decoder(parameters->codec_id);
  const AvCodecContext decoder = make_codec_context(codec);
  check_av(avcodec_parameters_to_context(decoder.get(), parameters.get()), "set up the decoder");
  const bool decoded = avcodec_open2(decoder.get(), codec, nullptr) >= 0 &&
                       avcodec_send_packet(decoder.get(), PacketPayload::to_av(packet).get()) >= 0 &&
                       avcodec_receive_frame(decoder.get(), make_av_frame().get()) >= 0;
  if (!decoded) return false;
  check_av(avcodec_parameters_from_context(parameters.get(), decoder.get()), "describe the audio");
  track.parameters = std::move(parameters);
  if (packet.pts != no_timestamp) track.start_seconds = start_of(packet);
  return true;
}

}  // namespace

void describe_late_audio(Demuxer& demuxer, std::vector<Track>& tracks) {
  std::map<int, Track*> late;
  std::vector<int> indexes;
  for (Track& track : tracks) {
    if (!is_undescribed(track) || avcodec_find_decoder(track.parameters->codec_id) == nullptr) continue;
    late[track.index] = &track;
    indexes.push_back(track.index);
  }
  if (late.empty() || !demuxer.seekable()) return;
  demuxer.select_tracks(indexes);
  while (const std::optional<Packet> packet = late.empty() ? std::nullopt : demuxer.read()) {
    const auto found = late.find(packet->track);
    if (found != late.end() && describe_by(*packet, *found->second)) late.erase(found);
  }
  demuxer.rewind();
}

}  // namespace cuvio::detail
