#include "encode/libavcodec/calls.hpp"

#include <pthread.h>
#include <sched.h>

#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {

int open_encoder(AVCodecContext& encoder, AvDictionary& options) {
  // As root, SVT-AV1 gives the calling thread the highest real-time priority. That thread, and each that it
  // starts later, could then starve the whole machine.
  const int policy = sched_getscheduler(0);
  sched_param priority{};
  sched_getparam(0, &priority);
  const int status = avcodec_open2(&encoder, nullptr, options.address());
  sched_param now{};
  sched_getparam(0, &now);
  if (now.sched_priority != priority.sched_priority) pthread_setschedparam(pthread_self(), policy, &priority);
  return status;
}

Track track_of(const AVCodecContext& encoder, Rational time_base) {
  const AvCodecParameters parameters(allocated(avcodec_parameters_alloc()));
  check_av(avcodec_parameters_from_context(parameters.get(), &encoder), "describe the encoder");
  if (encoder.hw_frames_ctx != nullptr) parameters->format = encoder.sw_pix_fmt;
  return track_of(*parameters, time_base);
}

std::optional<Packet> receive_packet(AVCodecContext& encoder, Rational time_base) {
  AvPacket coded = make_av_packet();
  const int status = avcodec_receive_packet(&encoder, coded.get());
  if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return std::nullopt;
  check_av(status, "encode a frame");
  return PacketPayload::from_av(std::move(coded), time_base);
}

void encode_frame(AVCodecContext& encoder, const AVFrame* frame, Rational time_base, PacketQueue& packets) {
  check_av(avcodec_send_frame(&encoder, frame), "encode a frame");
  while (std::optional<Packet> packet = receive_packet(encoder, time_base))
    packets.push_back(std::move(*packet));
}

}  // namespace cuvio::detail
