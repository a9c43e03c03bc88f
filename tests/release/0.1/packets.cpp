// Drives the bare sessions: packets into a Decoder, its frames into an Encoder, and packets out again. The
// packets could as well come from a socket and go to one; here the output is a raw H.264 stream.

#include <cuvio/cuvio.hpp>
#include <fstream>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: sample_packets IN OUT.h264\n";
    return 2;
  }
  cuvio::Demuxer source(argv[1]);
  const cuvio::Track& track = source.best_video_track();
  source.select_tracks({track.index});

  const cuvio::Context context = cuvio::Context::automatic();
  cuvio::Decoder decoder(track, {.context = context});
  cuvio::Encoder encoder(track.video, {.context = context, .repeat_headers = true});

  std::ofstream sink;
  sink.exceptions(std::ios::failbit | std::ios::badbit);
  sink.open(argv[2], std::ios::binary);

  // Neither receive() waits: each returns what is ready, or nothing.
  const auto pass_on = [&] {
    while (const auto frame = decoder.receive()) encoder.send(*frame);
    while (const auto packet = encoder.receive()) {
      sink.write(reinterpret_cast<const char*>(packet->data().data()), std::ssize(packet->data()));
    }
  };
  while (const auto packet = source.read()) {
    decoder.send(*packet);
    pass_on();
  }
  decoder.flush();
  pass_on();
  encoder.flush();
  pass_on();
  sink.close();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
