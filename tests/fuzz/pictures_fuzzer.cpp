// Every codec's picture scanner and stream headers, and packed B-frames.

#include "bitstream/stream_headers.hpp"
#include "cuvio/log.hpp"
#include "fuzzing.hpp"
#include "index/picture_stream.hpp"

namespace cuvio::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  capture_ffmpeg_log();
  const Recording recording = Recording::read({data, size});
  detail::PictureStream stream(recording.track);
  for (const Packet& packet : recording.packets) stream.push(packet, true);
  stream.finish();

  detail::StreamHeaders headers(recording.track);
  ByteVector scratch;
  int promised = 0;
  while (const std::optional<detail::CodedPicture> coded = stream.pop()) {
    promised = std::max(promised - 1, coded->overlap);
    const Packet whole = headers.in_front_of(coded->packet);
    require(whole.data().size() >= coded->packet.data().size(), "headers only add to a packet");
    headers.with_start_codes(whole, scratch);
    headers.observe(coded->packet);
  }
  require(promised == 0, "an entry's leading pictures follow it");
  return 0;
}

}  // namespace cuvio::fuzz
