// Learning an H.264 track's format from its headers alone.

#include "cuvio/log.hpp"
#include "demux/h264_probe.hpp"
#include "ffmpeg/tracks.hpp"
#include "fuzzing.hpp"

namespace cuvio::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  capture_ffmpeg_log();
  Recording recording = Recording::read({data, size});
  recording.track.codec = "h264";
  const detail::AvCodecParameters parameters = detail::parameters_of(recording.track);
  for (const Packet& packet : recording.packets) {
    if (detail::read_h264_headers(*parameters, packet)) break;
  }
  require(parameters->format == AV_PIX_FMT_NONE || (parameters->width > 0 && parameters->height > 0),
          "a format comes with a size");
  return 0;
}

}  // namespace cuvio::fuzz
