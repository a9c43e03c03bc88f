#include <set>

#include "cuvio/frame_pool.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "read/reading.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

constexpr int clip_frames = 30;

std::string make_pattern(const ScratchFolder& folder) {
  encode_pattern(folder / "clip.mp4", "160x96", clip_frames, "-c:v libx264 -preset ultrafast -g 10");
  return folder / "clip.mp4";
}

Fingerprints fingerprints(const FrameBatch& batch, const Track& track) {
  Fingerprints all;
  for (std::size_t index = 0; index < batch.size(); ++index)
    all.push_back(fingerprint(batch.frame(index), track));
  return all;
}

class Batches : public OnEachContext {
 protected:
  ScratchFolder folder;
};
CUVIO_ON_EACH_CONTEXT(Batches);

TEST_P(Batches, HoldTheFramesThatReadGives) {
  const std::string path = make_pattern(folder);
  for (const PixelFormat format : {formats::nv12, formats::yuv444p}) {
    const ReaderOptions options{.context = context(), .transform = {.format = format}};
    const Fingerprints all = read_all(path, options);
    VideoReader reader(path, options);
    const auto part = [&](int first, int end) {
      return Fingerprints(all.begin() + first, all.begin() + end);
    };
    EXPECT_TRUE(same_frames(fingerprints(reader.read_batch(19), reader.track()), part(0, 19)));
    EXPECT_EQ(fingerprint(reader.read().value(), reader.track()), all[19]);
    const FrameBatch last = reader.read_batch(19);
    EXPECT_TRUE(same_frames(fingerprints(last.copy_to(Context::cpu()), reader.track()), part(20, 30)));
    EXPECT_TRUE(same_frames(fingerprints(last.slice(2, 3), reader.track()), part(22, 25)));
    EXPECT_EQ(last.slice(2, 3).data(), last.data() + 2 * last.frame_bytes());
    EXPECT_TRUE(throws(ErrorCode::out_of_range, "no frame 10", [&] { last.slice(8, 3); }));
    EXPECT_TRUE(reader.read_batch(1).empty());
    EXPECT_TRUE(
        same_frames(fingerprints(reader.batch({17, 2, 2}), reader.track()), {all[17], all[2], all[2]}));
    EXPECT_TRUE(reader.batch({}).empty());
  }
}

TEST_P(Batches, EndWhereTheSizeChanges) {
  const std::string options = "-c:v libx264 -preset ultrafast";
  encode_pattern(folder / "a.h264", "96x64", 3, options);
  encode_pattern(folder / "b.h264", "128x80", 3, options);
  const std::string both = read_file(folder / "a.h264") + read_file(folder / "b.h264");
  const Bytes bytes(both.begin(), both.end());
  VideoReader reader(Input::from_memory(bytes), {.context = context()});
  EXPECT_EQ(reader.read_batch(5).size(), 3U);
  EXPECT_EQ(reader.read().value().width(), 128);
  EXPECT_EQ(reader.read_batch(5).size(), 2U);

  reader.seek(0);
  EXPECT_EQ(reader.read_batch(5).size(), 3U);
  reader.seek(1);
  EXPECT_EQ(reader.read().value().width(), 96) << "the frame that ended the batch is no longer owed";
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "differ in size", [&] { reader.batch({2, 3}); }));
  EXPECT_FALSE(reader.read());
}

/// Takes its blocks from a pool of frames, and counts those that are out.
struct CountingAllocator {
  BatchMemory operator()(std::size_t bytes) {
    const Frame block = pool.acquire({Layout::gray, Sample::u8}, 256, static_cast<int>(bytes / 256 + 1));
    last = block.access(stream).plane(0).data;
    ++live;
    return {std::shared_ptr<void>(last, [this, block](void*) { --live; }), stream};
  }

  FramePool pool;
  Stream stream{pool.context()};
  std::uint8_t* last = nullptr;
  int live = 0;
};

TEST_P(Batches, LieInTheMemoryOfAnAllocator) {
  const std::string path = make_pattern(folder);
  const Fingerprints all = read_all(path, as_stored(context()));
  CountingAllocator allocator{FramePool(context())};
  ReaderOptions options = as_stored(context());
  options.allocator = std::ref(allocator);
  VideoReader reader(path, options);
  FrameBatch batch = reader.batch({7, 2});
  EXPECT_EQ(batch.data(), allocator.last);
  EXPECT_EQ(fingerprint(batch.frame(0), reader.track()), all[7]);
  Frame kept = batch.frame(1);
  batch = {};
  EXPECT_EQ(allocator.live, 1);
  EXPECT_EQ(fingerprint(kept, reader.track()), all[2]);
  kept = {};
  EXPECT_EQ(allocator.live, 0);

  options.allocator = [](std::size_t) { return BatchMemory(); };
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, "the allocator gave no memory",
                     [&] { VideoReader(path, options).read_batch(1); }));
}

// These run on the driver's doubles too, where a copy is not done until the host waits for it.
using GpuBatchMemory = GpuTest;

TEST_F(GpuBatchMemory, IsNotReusedUnderWorkThatTheReaderKnowsNothingOf) {
  const ScratchFolder folder;
  VideoReader reader(make_pattern(folder), as_stored(context()));
  FrameBatch batch = reader.read_batch(1);
  const Bytes expected = bytes_of(batch.frame(0));
  const Frame borrowed =
      Frame::wrap(context(), {.format = formats::nv12,
                              .width = batch.width(),
                              .height = batch.height(),
                              .planes = {batch.data(), batch.data() + batch.frame_bytes() / 3 * 2}});
  Frame copied(context(), formats::nv12, batch.width(), batch.height());
  copy(borrowed, copied, Stream(context()));

  std::set<const std::uint8_t*> places;
  for (batch = {}; !(batch = reader.read_batch(1)).empty();) places.insert(batch.data());
  EXPECT_EQ(bytes_of(copied), expected);
  EXPECT_LT(std::ssize(places), clip_frames / 2);
}

TEST_F(GpuBatchMemory, OfAnAllocatorIsWrittenAfterTheWorkOnItsStream) {
  const ScratchFolder folder;
  const std::string path = make_pattern(folder);
  CountingAllocator allocator{FramePool(context())};
  ReaderOptions options = as_stored(context());
  options.allocator = std::ref(allocator);
  VideoReader reader(path, options);
  FrameBatch batch = reader.read_batch(1);
  const std::uint8_t* const place = batch.data();
  const Bytes expected = bytes_of(batch.frame(0));
  const Frame borrowed =
      Frame::wrap(context(), {.format = formats::nv12,
                              .width = batch.width(),
                              .height = batch.height(),
                              .planes = {batch.data(), batch.data() + batch.frame_bytes() / 3 * 2}});
  Frame copied(context(), formats::nv12, batch.width(), batch.height());
  copy(borrowed, copied, allocator.stream);
  batch = {};
  EXPECT_EQ(reader.read_batch(1).data(), place);
  EXPECT_EQ(bytes_of(copied), expected);
}

TEST_F(GpuBatchMemory, IsFreedByTrim) {
  const ScratchFolder folder;
  FrameBatch batch = VideoReader(make_pattern(folder), as_stored(context())).read_batch(clip_frames);
  trim(context());
  EXPECT_GE(resource_use(context()).frame_bytes, batch.size() * batch.frame_bytes());
  batch = {};
  trim(context());
  EXPECT_EQ(resource_use(context()).total_bytes(), 0U);
}

}  // namespace
}  // namespace cuvio::test
