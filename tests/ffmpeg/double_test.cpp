#include "cuda/cuda_double.hpp"
#include "ffmpeg/cuda_bridge.hpp"

namespace cuvio::test {

INSTANTIATE_TEST_SUITE_P(Double, CudaBridge, testing::Values(&lenient_double));

namespace {

TEST(BridgeOnTheDouble, FfmpegWorksOnASecondGpuAndNoContextIsCreated) {
  strict_double.start();
  {
    const Frame frame = noise(Context::primary(1), 1);
    const ffmpeg::FrameExporter exporter(*ffmpeg::make_device(frame.context()), frame.format(), frame.width(),
                                         frame.height(), ffmpeg::Consumer::filters);
    const Frame returned = ffmpeg::from_av(*exporter.to_av(frame.to_host()));
    EXPECT_EQ(returned.context().device(), 1);
    EXPECT_EQ(bytes_of(returned), bytes_of(frame));
    EXPECT_EQ(doubles::cuda::retains(0), 0);
  }
  EXPECT_EQ(doubles::cuda::contexts_created(), 0);
  strict_double.verify();
}

}  // namespace
}  // namespace cuvio::test
