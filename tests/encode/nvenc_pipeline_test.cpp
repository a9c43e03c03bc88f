// A real GPU's NVDEC and kernels in front of the double of NVENC, for cards that have no encoder.

#include "cuvio/stream.hpp"
#include "cuvio/transcode.hpp"
#include "encode/clips.hpp"
#include "nvenc/nvenc_double.hpp"
#include "support/contexts.hpp"
#include "support/files.hpp"
#include "support/pictures.hpp"
#include "support/process.hpp"

namespace cuvio::test {
namespace {

namespace nvenc = doubles::nvenc;

class GpuPipeline : public GpuTest, public testing::WithParamInterface<const char*> {};

TEST_P(GpuPipeline, HandsNvencTheKernelsFramesInOrderOnOneContext) {
  const ScratchFolder folder;
  ffmpeg({"-f", "lavfi", "-i", "testsrc2=640x360:r=30:d=4", "-g", "15", "-preset", "veryfast",
          folder / "in.mp4"});
  const ReaderOptions reading{
      .context = context(), .transform = {.width = 320}, .backend = Backend::hardware};
  const Stream stream(context());
  std::vector<unsigned long long> addresses;
  const TranscodeResult result = transcode(
      folder / "in.mp4", folder / "out.mp4",
      {.reader = reading,
       .writer = {.backend = Backend::hardware, .encoder = GetParam(), .compression = {.qp = 15, .gop = 12}},
       .on_frame = [&](Frame& frame) {
         addresses.push_back(reinterpret_cast<std::uintptr_t>(frame.access(stream).plane(0).data));
       }});
  EXPECT_EQ(result.input.decoder.name, "nvdec");
  EXPECT_EQ(nvenc::sessions().back().context, context().handle());
  EXPECT_EQ(nvenc::sessions().back().inputs, addresses) << "a frame was copied on its way";

  VideoReader expected(folder / "in.mp4", reading);
  int count = 0;
  for (const Frame& frame : VideoReader(folder / "out.mp4", {.context = Context::cpu()})) {
    const Frame source = expected.read().value();
    EXPECT_DOUBLE_EQ(frame.seconds(), source.seconds());
    EXPECT_GT(psnr(bytes_of(frame), bytes_of(source)), 38) << "frame " << count;
    ++count;
  }
  EXPECT_EQ(count, 120);
}

TEST_P(GpuPipeline, CodesNvdecsFramesInParallelGops) {
  const ScratchFolder folder;
  ffmpeg({"-f", "lavfi", "-i", "testsrc2=320x180:r=30:d=4", "-g", "15", "-preset", "veryfast",
          folder / "in.mp4"});
  transcode(folder / "in.mp4", folder / "out.mp4",
            {.reader = {.context = context(), .backend = Backend::hardware},
             .writer = {.backend = Backend::hardware,
                        .encoder = GetParam(),
                        .compression = {.qp = 15, .gop = 20, .parallel_gops = 3}}});
  ASSERT_EQ(nvenc::sessions().size(), 3U);
  for (const nvenc::SessionRecord& session : nvenc::sessions()) EXPECT_EQ(session.inputs.size(), 40U);
  VideoReader written(folder / "out.mp4",
                      {.context = context(), .backend = Backend::hardware, .strict = true});
  for (const Frame& source : VideoReader(folder / "in.mp4", {.context = Context::cpu()}))
    EXPECT_GT(psnr(bytes_of(written.read().value()), bytes_of(source)), 38);
  EXPECT_FALSE(written.read());
}

INSTANTIATE_TEST_SUITE_P(Gpu, GpuPipeline, testing::Values("", "h264_nvenc"));

}  // namespace
}  // namespace cuvio::test
