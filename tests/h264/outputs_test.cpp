// The encoder behind the writer and the transcoder.

#include <cmath>

#include "cuvio/transcode.hpp"
#include "encode/clips.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "transcode/playback.hpp"

namespace cuvio::test {
namespace {

class CudaEncoderOutputs : public OnEachContext {
 protected:
  WriterOptions writing() const {
    return {.context = context(), .encoder = "cuda", .compression = {.preset = "p1"}};
  }

  std::string marked_clip() const {
    run_ffmpeg_in(folder_.path(), marked_inputs() + " -c:v libx264 -preset ultrafast -c:a aac @/in.mp4");
    return folder_ / "in.mp4";
  }

  ScratchFolder folder_;
};
CUVIO_ON_EACH_CONTEXT(CudaEncoderOutputs);

std::vector<Frame> frames_of(const std::string& path) {
  std::vector<Frame> frames;
  for (const Frame& frame : VideoReader(path, {.context = Context::cpu()})) frames.push_back(frame);
  return frames;
}

TEST_P(CudaEncoderOutputs, FillEachContainer) {
  for (const char* name : {"out.mp4", "out.mkv", "out.ts", "out.h264"}) {
    VideoWriter writer(folder_ / name, writing());
    for (const Frame& frame : patterns(context(), small_video, 6)) writer.write(frame);
    writer.finish();
    EXPECT_EQ(writer.status().encoder.name, "cuda");
    EXPECT_TRUE(show_pattern(frames_of(folder_ / name), 6, 28)) << name;
  }
}

TEST_P(CudaEncoderOutputs, KeepSoundAndPicturesInStep) {
  transcode(marked_clip(), folder_ / "out.mp4", {.reader = {.context = context()}, .writer = writing()});
  const Playback playback = play(folder_ / "out.mp4");
  EXPECT_EQ(playback.times.size(), 50U);
  ASSERT_EQ(playback.flashes().size(), 1U);
  EXPECT_NEAR(playback.flashes()[0], 1, 0.001);
  EXPECT_NEAR(playback.beeps().at(0), 1, 0.003);
}

TEST_P(CudaEncoderOutputs, StartTheSegmentsOfAllRenditionsTogether) {
  TranscodeOptions options{
      .reader = {.context = context()}, .writer = writing(), .renditions = {{64, 48}, {32, 24}}};
  options.writer.segment_seconds = 0.6;
  const TranscodeResult result = transcode(marked_clip(), folder_ / "out.m3u8", options);
  ASSERT_EQ(result.outputs.size(), 2U);
  for (int rung = 0; const char* playlist : {"out.hls/video0.m3u8", "out.hls/video1.m3u8"}) {
    EXPECT_EQ(result.outputs[rung++].encoder.name, "cuda");
    const std::vector<Frame> frames = frames_of(folder_ / playlist);
    ASSERT_EQ(frames.size(), 50U);
    for (std::size_t index = 0; index < frames.size(); ++index)
      EXPECT_EQ(frames[index].key_frame, index % 15 == 0) << playlist << ", frame " << index;
  }
}

}  // namespace
}  // namespace cuvio::test
