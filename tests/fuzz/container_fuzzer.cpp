// Whole files, up to the decoder: tracks, signs of a cut, segments and the index.

#include "cuvio/error.hpp"
#include "cuvio/log.hpp"
#include "fuzzing.hpp"
#include "index/packet_index.hpp"
#include "schedule/segmenter.hpp"

namespace cuvio::fuzz {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  capture_ffmpeg_log();
  try {
    Demuxer demuxer(Input::from_memory({data, size}));
    const Track track = demuxer.best_video_track();
    detail::Segmenter segmenter(detail::packets_of(demuxer), track);
    while (segmenter.next({})) {
    }
    demuxer.rewind();
    const FrameIndex frames = detail::PacketIndex::build(demuxer, track).frames;
    for (std::int64_t number = 1; number < frames.size(); ++number)
      require(frames[number].pts > frames[number - 1].pts, "each frame is later than the last");
  } catch (const Error& error) {
    require(error.code() != ErrorCode::invalid_argument, "a bad file is not the caller's fault");
  }
  return 0;
}

}  // namespace cuvio::fuzz
