#include "cuvio/frame.hpp"

#include <set>

#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "frame/layout_traits.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

std::vector<PixelFormat> all_formats() {
  std::vector<PixelFormat> all;
  for (int layout = 0; layout <= static_cast<int>(Layout::rgba_planar); ++layout) {
    for (int sample = 0; sample <= static_cast<int>(Sample::f32); ++sample) {
      all.push_back({static_cast<Layout>(layout), static_cast<Sample>(sample)});
    }
  }
  return all;
}

TEST(PixelFormat, EveryNameReadsBack) {
  for (const PixelFormat format : all_formats()) EXPECT_EQ(parse_pixel_format(to_string(format)), format);
  EXPECT_EQ(parse_pixel_format("YUV420P10LE"), formats::yuv420p10);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "nv12, p010", [] { parse_pixel_format("nv13"); }));
}

TEST(PixelFormat, OddSizesRoundChromaUp) {
  const PlaneShape chroma = plane_shape(formats::p010, 161, 121, 1);
  EXPECT_EQ(chroma.width, 81);
  EXPECT_EQ(chroma.height, 61);
  EXPECT_EQ(chroma.row_bytes, 324U);
}

TEST(Frame, MisuseIsAnError) {
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no pixels", [] { Frame().width(); }));
  EXPECT_TRUE(
      throws(ErrorCode::invalid_argument, "0x4", [] { return Frame(Context::cpu(), formats::nv12, 0, 4); }));
  Frame frame(Context::cpu(), formats::nv12, 4, 4);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "no plane 2", [&] { frame.access().plane(2); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "use a Transform",
                     [&] { copy(Frame(Context::cpu(), formats::rgb, 4, 4), frame, nullptr); }));
}

using Frames = OnEachContext;
CUVIO_ON_EACH_CONTEXT(Frames);

TEST_P(Frames, EveryFormatKeepsItsPixelsAtAnOddSize) {
  for (const PixelFormat format : all_formats()) {
    const Bytes bytes = random_bytes(detail::picture_bytes(format, 257, 11), 1);
    EXPECT_EQ(bytes_of(frame_from(context(), format, 257, 11, bytes)), bytes) << to_string(format);
  }
}

TEST_P(Frames, PlanesFollowEachOtherAsNvencExpects) {
  const FrameAccess pixels = FramePool(context()).acquire(formats::nv12, 1918, 1080).access();
  EXPECT_EQ(pixels.plane(0).pitch, 2048U);
  EXPECT_EQ(pixels.plane(1).data, pixels.plane(0).data + 2048 * 1080);
}

TEST_P(Frames, ASteadyStreamOfFramesAllocatesNothing) {
  const FramePool pool(context());
  std::set<const void*> addresses;
  for (int index = 0; index < 100; ++index) {
    const Frame first = pool.acquire(formats::nv12, 64, 64);
    const Frame second = pool.acquire(formats::nv12, 64, 64);
    addresses.insert({first.access().plane(0).data, second.access().plane(0).data});
  }
  EXPECT_EQ(addresses.size(), 2U);
}

TEST_P(Frames, ThePoolGivesUpMemoryOnlyWhenNoFrameUsesIt) {
  const FramePool pool(context());
  Frame kept = pool.acquire(formats::nv12, 64, 64);
  const std::size_t one_frame = pool.reserved_bytes();
  pool.acquire(formats::rgb, 640, 480);
  EXPECT_GT(pool.reserved_bytes(), one_frame);
  for (int index = 0; index < 300; ++index) kept = Frame(), kept = pool.acquire(formats::nv12, 64, 64);
  EXPECT_EQ(pool.reserved_bytes(), one_frame) << "a size that is no longer asked for is freed";
  pool.trim();
  EXPECT_EQ(pool.reserved_bytes(), one_frame);
  kept = Frame();
  pool.trim();
  EXPECT_EQ(pool.reserved_bytes(), 0U);
}

TEST_P(Frames, AFrameOutlivesItsPool) {
  const Bytes bytes = random_bytes(64 * 64, 2);
  Frame frame = FramePool(context()).acquire(formats::gray, 64, 64);
  copy(frame_from(context(), formats::gray, 64, 64, bytes), frame, Stream(context()));
  EXPECT_EQ(bytes_of(frame), bytes);
}

using GpuFrames = GpuTest;

// Long queues on two streams, with no wait on the host: only the accesses keep the copies in order.
TEST_F(GpuFrames, AccessesOrderStreamsAndTheReuseOfMemory) {
  constexpr int side = 2048;
  const std::array<Bytes, 2> bytes{random_bytes(side * side, 3), random_bytes(side * side, 4)};
  const std::array<Frame, 2> sources{frame_from(context(), formats::gray, side, side, bytes[0]),
                                     frame_from(context(), formats::gray, side, side, bytes[1])};
  const FramePool pool(context());
  const Stream producer(context());
  const Stream consumer(context());
  std::vector<Frame> results;
  results.reserve(16);
  for (int index = 0; index < 16; ++index)
    results.emplace_back(context(), formats::gray, side, side, Memory::host);
  for (std::size_t index = 0; index < results.size(); ++index) {
    Frame reused = pool.acquire(formats::gray, side, side);
    copy(sources[index % 2], reused, producer);
    copy(reused, results[index], consumer);
  }
  for (std::size_t index = 0; index < results.size(); ++index) {
    EXPECT_TRUE(bytes_of(results[index]) == bytes[index % 2]) << index;
  }
}

}  // namespace
}  // namespace cuvio::test
