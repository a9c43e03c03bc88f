// The decoder pool and the memory budget. They run on the card, and on the driver's doubles.

#include "cuvio/resources.hpp"

#include <chrono>
#include <future>

#include "cuvio/decoder.hpp"
#include "read/reading.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

class GpuResources : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    set_resource_limits(context(), {});
    trim(context());
    created_before_ = resource_use(context()).decoders_created;
  }
  void TearDown() override { set_resource_limits(context(), {}); }

  std::int64_t created() const { return resource_use(context()).decoders_created - created_before_; }

  std::string clip(const std::string& size, int frames, const std::string& options = "") const {
    std::string path = folder_ / (size + ".mp4");
    encode_pattern(path, size, frames, "-c:v libx264 -preset ultrafast -g 25 " + options);
    return path;
  }

  void expect_right(const std::string& path, const ReaderOptions& options) const {
    EXPECT_TRUE(same_frames(read_all(path, options), read_all(path, as_stored(Context::cpu())))) << path;
  }

 private:
  ScratchFolder folder_;
  std::int64_t created_before_ = 0;
};

TEST_F(GpuResources, AReusedDecoderKeepsNothingOfTheLastClip) {
  expect_right(clip("1280x532", 4, "-colorspace bt709 -color_range pc"), as_stored(context()));
  expect_right(clip("1280x530", 4), as_stored(context()));
  expect_right(clip("322x242", 4, "-colorspace smpte170m"), as_stored(context()));
  expect_right(clip("1280x534", 4), as_stored(context()));
  EXPECT_EQ(created(), 1);
  expect_right(clip("640x720", 4), as_stored(context()));
  expect_right(clip("1280x720", 4), as_stored(context()));
  EXPECT_EQ(created(), 2) << "the second has room for the largest sides met so far";
}

TEST_F(GpuResources, ThePoolCanBeTurnedOffAndTrimmed) {
  const std::string path = clip("320x240", 4);
  read_all(path, as_stored(context()));
  EXPECT_EQ(resource_use(context()).decoders, 1);
  EXPECT_GT(resource_use(context()).spare_bytes, 0U);
  trim(context());
  EXPECT_EQ(resource_use(context()).total_bytes(), 0U);

  set_resource_limits(context(), {.idle_decoders = 0});
  read_all(path, as_stored(context()));
  read_all(path, as_stored(context()));
  EXPECT_EQ(created(), 3);
  EXPECT_EQ(resource_use(context()).decoders, 0);
}

TEST_F(GpuResources, AVideoWaitsOnlyBrieflyForABusyDecoder) {
  const std::string path = clip("320x240", 4);
  const auto busy_decoder = [&] {
    Demuxer demuxer(path);
    Decoder decoder(demuxer.best_video_track(), {.context = context(), .backend = Backend::hardware});
    decoder.send(demuxer.read().value());
    return decoder;
  };
  set_resource_limits(context(), {.busy_decoders = 1});
  std::optional<Decoder> first = busy_decoder();
  const auto start = std::chrono::steady_clock::now();
  const Decoder second = busy_decoder();
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(100));
  EXPECT_EQ(created(), 2) << "the first never came back";

  first.reset();
  const Decoder third = busy_decoder();
  EXPECT_EQ(created(), 2);
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "busy_decoders",
                     [&] { set_resource_limits(context(), {.busy_decoders = -1}); }));
}

TEST_F(GpuResources, ReadersShareTheEngines) {
  constexpr int readers = 32;
  const std::string path = clip("64x64", 200);
  std::vector<std::future<std::int64_t>> counts(readers);
  for (auto& count : counts) {
    count = std::async(std::launch::async, [&] {
      VideoReader reader(path, as_stored(context()));
      while (reader.read()) {
      }
      return reader.status().frames;
    });
  }
  for (auto& count : counts) EXPECT_EQ(count.get(), 200);
  EXPECT_LE(created(), readers + 3 * decoder_capabilities(context()).engines);
}

TEST_F(GpuResources, WithinABudgetReadersStillFinish) {
  constexpr std::size_t budget = 48 << 20;
  const std::string path = clip("640x360", 150);
  set_resource_limits(context(), {.memory_bytes = budget});
  const Fingerprints expected = read_all(path, as_stored(Context::cpu()));
  VideoReader reader(path, as_stored(context()));
  Fingerprints frames;
  for (const Frame& frame : reader) {
    frames.push_back(fingerprint(frame, reader.track()));
    ASSERT_LE(resource_use(context()).total_bytes(), budget);
  }
  EXPECT_TRUE(same_frames(frames, expected));
}

TEST_F(GpuResources, BeyondTheBudgetComesAnErrorAndThenTheContextWorksAgain) {
  const std::string path = clip("640x360", 150);
  set_resource_limits(context(), {.memory_bytes = 30 << 20});
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, "GPU memory budget of 30 MiB", [&] {
    VideoReader reader(path, as_stored(context()));
    reader.frames(reader.index().range(0));
  }));
  expect_right(clip("320x240", 10), as_stored(context()));
}

}  // namespace
}  // namespace cuvio::test
