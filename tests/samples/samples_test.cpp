#include <filesystem>

#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

/// The video's luma, after an FFmpeg filter.
Bytes luma_of(const std::string& path, const std::string& filter = "null") {
  const std::string bytes =
      ffmpeg({"-i", path, "-vf", filter + ",format=yuv420p,extractplanes=y", "-f", "rawvideo", "-"});
  return {bytes.begin(), bytes.end()};
}

class Samples : public OnEachContext {
 protected:
  Samples() {
    ffmpeg({"-f", "lavfi", "-i", "testsrc2=320x180:d=0.8", "-c:v", "libx264", "-pix_fmt", "yuv420p", clip});
  }

  bool on_gpu() const { return GetParam() == Place::gpu; }

  Outcome sample(const std::string& name, Arguments arguments) const {
    arguments.insert(arguments.begin(), built_program("sample_" + name));
    return run(arguments, on_gpu() ? Arguments{} : Arguments{"CUDA_VISIBLE_DEVICES="});
  }

  /// Expects every frame of the clip in the output, as FFmpeg's filter would have made it.
  void expect_video(const Outcome& outcome, const std::string& path, const std::string& filter) const {
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GT(psnr(luma_of(path), luma_of(clip, filter)), 30);
  }

  ScratchFolder folder;
  std::string clip = folder / "clip.mp4";
  std::string output = folder / "out.mp4";
};

TEST_P(Samples, Transcode) {
  const Outcome outcome = sample("transcode", {clip, output});
  expect_video(outcome, output, "scale=640:360");
  EXPECT_TRUE(outcome.out.starts_with(on_gpu() ? "20 frames, from nvdec" : "20 frames, from h264"))
      << outcome.out;
}

TEST_P(Samples, Packets) {
  expect_video(sample("packets", {clip, folder / "out.h264"}), folder / "out.h264", "null");
}

TEST_P(Samples, FfmpegFilters) {
  expect_video(sample("ffmpeg_filters", {clip, output, on_gpu() ? "scale_cuda" : "scale", "480:270"}), output,
               "scale=480:270");
}

TEST_P(Samples, ManyStreams) {
  const Outcome outcome = sample("many_streams", Arguments(8, clip));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(split(outcome.out, '\n'), Arguments(8, clip + ": 20 frames"));
}

TEST_P(Samples, RuntimeKernel) {
  if (!std::filesystem::exists(built_program("sample_runtime_kernel"))) GTEST_SKIP() << "no CUDA runtime";
  const Outcome outcome = sample("runtime_kernel", {clip, output});
  if (on_gpu()) return expect_video(outcome, output, "geq=lum='if(lt(X,W/2),255-p(X,Y),p(X,Y))':i=nearest");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("driver"), std::string::npos) << outcome.err;
}

CUVIO_ON_EACH_CONTEXT(Samples);

}  // namespace
}  // namespace cuvio::test
