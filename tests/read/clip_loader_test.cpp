#include "cuvio/clip_loader.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <set>

#include "cuvio/frame_pool.hpp"
#include "cuvio/resources.hpp"
#include "cuvio/stream.hpp"
#include "read/clip_sampling.hpp"
#include "support/clips.hpp"
#include "support/contexts.hpp"
#include "support/pictures.hpp"

namespace cuvio::test {
namespace {

using Numbers = std::vector<std::size_t>;

// ---- What is drawn

FrameIndex steady(int frames) {
  std::vector<FrameIndex::Entry> entries(frames);
  for (int number = 0; number < frames; ++number)
    entries[number] = {1000 + std::lround(number * 1000 / 30.0), 33};
  return {entries, {1, 1000}};
}

/// From a video that starts at 1 s, with 30 frames a second.
FrameNumbers chosen(int frames, const ClipLoaderOptions& options, const ClipSource& source = {"a"},
                    int epoch = 0) {
  LoadedClip clip;
  detail::choose_frames(clip, source, steady(frames), options, {0, epoch, 0, detail::Dice::Purpose::frames});
  return clip.frames;
}

TEST(ClipSampling, TakesTheFramesThatTheRuleNames) {
  const ClipLoaderOptions even{.frames_per_clip = 4};
  EXPECT_EQ(chosen(80, even), (FrameNumbers{10, 30, 50, 70}));
  EXPECT_EQ(chosen(300, even, {.input = "a", .start_seconds = 2, .end_seconds = 2.8}),
            (FrameNumbers{33, 39, 45, 51}));
  EXPECT_EQ(chosen(80, even, {.input = "a", .frames = {5, 1, 1}}), (FrameNumbers{5, 1, 1, 1}));
  EXPECT_EQ(chosen(80, even, {.input = "a", .seconds = {1.999, 1.0, 1.1, 1.26}}),
            (FrameNumbers{30, 0, 3, 8}));

  ClipLoaderOptions window{.frames_per_clip = 4, .sampling = Sampling::middle_window, .stride = 5};
  EXPECT_EQ(chosen(36, window), (FrameNumbers{10, 15, 20, 25}));
  window.stride = 1;
  window.fps = 10;
  EXPECT_EQ(chosen(30, window), (FrameNumbers{10, 13, 16, 19}));
}

TEST(ClipSampling, ARandomWindowStartsWhereverItFits) {
  for (const bool by_rate : {false, true}) {
    const ClipLoaderOptions options{.frames_per_clip = 3,
                                    .sampling = Sampling::random_window,
                                    .stride = by_rate ? 1 : 2,
                                    .fps = by_rate ? 15.0 : 0.0};
    std::set<FrameNumbers> windows;
    for (int epoch = 0; epoch < 100; ++epoch) windows.insert(chosen(9, options, {"a"}, epoch));
    EXPECT_EQ(windows, (std::set<FrameNumbers>{{0, 2, 4}, {1, 3, 5}, {2, 4, 6}, {3, 5, 7}, {4, 6, 8}}))
        << by_rate;
  }
}

TEST(ClipSampling, AShortClipIsPaddedAsAsked) {
  ClipLoaderOptions options{.frames_per_clip = 7, .sampling = Sampling::random_window, .stride = 2};
  EXPECT_EQ(chosen(6, options), (FrameNumbers{0, 2, 4, 4, 4, 4, 4}));
  options.padding = Padding::loop;
  EXPECT_EQ(chosen(6, options), (FrameNumbers{0, 2, 4, 0, 2, 4, 0}));
  options.padding = Padding::none;
  EXPECT_TRUE(
      throws(ErrorCode::out_of_range, "it gives 3 of a clip's 7 frames", [&] { chosen(6, options); }));
}

TEST(ClipSampling, RanksShareAnEpochOut) {
  for (const bool drop_last : {false, true}) {
    ClipLoaderOptions options{.batch_size = 4, .shuffle = true, .world_size = 3, .drop_last = drop_last};
    std::multiset<std::size_t> seen;
    for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
      const Numbers own = detail::epoch_order(50, options, 0);
      EXPECT_EQ(own.size(), drop_last || options.rank == 2 ? 16U : 17U);
      EXPECT_NE(own, detail::epoch_order(50, options, 1));
      seen.insert(own.begin(), own.end());
    }
    EXPECT_EQ(std::ranges::adjacent_find(seen), seen.end());
    EXPECT_LT(*seen.rbegin(), 50U);
  }
}

TEST(ClipSampling, ARandomCropKeepsItsBoundsAndUsesThem) {
  const RandomCrop bounds{.min_area = 0.2, .max_area = 0.5};
  std::set<double> areas;
  std::set<double> shapes;
  for (int epoch = 0; epoch < 500; ++epoch) {
    const Rect crop =
        detail::draw_crop({formats::nv12, 1280, 720}, bounds, {0, epoch, 0, detail::Dice::Purpose::crop});
    ASSERT_TRUE(crop.x >= 0 && crop.y >= 0 && crop.x + crop.width <= 1280 && crop.y + crop.height <= 720);
    areas.insert(crop.width * crop.height / (1280.0 * 720));
    shapes.insert(static_cast<double>(crop.width) / crop.height);
  }
  EXPECT_NEAR(*areas.begin(), 0.2, 0.01);
  EXPECT_NEAR(*areas.rbegin(), 0.5, 0.01);
  EXPECT_NEAR(*shapes.begin(), 0.75, 0.01);
  EXPECT_NEAR(*shapes.rbegin(), 1.33, 0.01);
  EXPECT_EQ(detail::draw_crop({formats::nv12, 1000, 30}, bounds, {0, 0, 0, detail::Dice::Purpose::crop}),
            (Rect{480, 0, 40, 30}));
}

// ---- Loading

/// Five videos that differ in their pictures, sizes and lengths.
const std::vector<std::string>& videos() {
  static const ScratchFolder folder;
  static const std::vector<std::string> paths = [] {
    std::vector<std::string> made;
    Arguments arguments{"-f", "lavfi", "-i", "testsrc2=192x160"};
    for (int number = 0; number < 5; ++number) {
      made.push_back(folder / (std::to_string(number) + ".mp4"));
      arguments.insert(
          arguments.end(),
          {"-vf", "hue=h=" + std::to_string(60 * number) + (number % 2 == 0 ? "" : ",scale=160:96"),
           "-frames:v", std::to_string(20 + 3 * number), "-c:v", "libx264", "-preset", "superfast", "-g", "8",
           made.back()});
    }
    ffmpeg(arguments);
    return made;
  }();
  return paths;
}

/// Where a source is negative, a file that is not there.
std::vector<ClipSource> sources_of(const std::vector<int>& numbers) {
  std::vector<ClipSource> sources;
  sources.reserve(numbers.size());
  for (const int number : numbers)
    sources.push_back({number < 0 ? videos()[0] + ".missing" : videos()[number]});
  return sources;
}

Numbers sources_in(const ClipBatch& batch) {
  Numbers numbers;
  for (const LoadedClip& clip : batch.clips) numbers.push_back(clip.source);
  return numbers;
}

std::vector<Bytes> pictures_in(const FrameBatch& batch) {
  std::vector<Bytes> pictures;
  pictures.reserve(batch.size());
  for (std::size_t index = 0; index < batch.size(); ++index) pictures.push_back(bytes_of(batch.frame(index)));
  return pictures;
}

class Loader : public OnEachContext {
 protected:
  ClipLoaderOptions small() const {
    return {.reader = {.context = context(), .transform = {.width = 32, .height = 24}},
            .batch_size = 2,
            .frames_per_clip = 3};
  }

  ClipLoaderOptions training() const {
    ClipLoaderOptions options = small();
    options.sampling = Sampling::random_window;
    options.stride = 4;
    options.random_crop.emplace();
    options.mirror_probability = 0.5;
    options.shuffle = true;
    options.seed = 7;
    return options;
  }

  /// Compares a batch with what a reader gives for the frames, crops and mirrorings that it reports.
  void expect_as_reported(const ClipBatch& batch, const std::vector<ClipSource>& sources) const {
    ASSERT_EQ(batch.frames.size(), 3 * batch.clips.size());
    for (std::size_t slot = 0; slot < batch.clips.size(); ++slot) {
      const LoadedClip& clip = batch.clips[slot];
      ReaderOptions options = small().reader;
      options.transform.format = PixelFormat{Layout::rgb_planar, Sample::u8};
      options.transform.crop = clip.crop;
      options.transform.turn.mirror = clip.mirror;
      const FrameBatch expected = VideoReader(sources[clip.source].input, options).batch(clip.frames);
      const FrameBatch found = batch.frames.slice(3 * slot, 3);
      EXPECT_TRUE(pictures_in(found) == pictures_in(expected)) << "source " << clip.source;
      EXPECT_TRUE(std::ranges::equal(found.properties(), expected.properties()));
    }
  }
};
CUVIO_ON_EACH_CONTEXT(Loader);

TEST_P(Loader, GivesEachSourcesClipInItsPlace) {
  std::vector<ClipSource> sources = sources_of({0, 1, 2, 3, 4});
  sources[1].crop = Rect{10, 20, 64, 48};
  sources[1].mirror = true;
  sources[2].frames = {20, 3};
  ClipLoader loader(sources, small());
  EXPECT_EQ(loader.batches_per_epoch(), 3);
  std::vector<LoadedClip> clips;
  for (const Numbers& expected : {Numbers{0, 1}, Numbers{2, 3}, Numbers{4}}) {
    const ClipBatch batch = loader.read().value();
    EXPECT_EQ(sources_in(batch), expected);
    expect_as_reported(batch, sources);
    clips.insert(clips.end(), batch.clips.begin(), batch.clips.end());
  }
  EXPECT_EQ(clips[0].frames, (FrameNumbers{3, 10, 16}));
  EXPECT_TRUE(clips[1].mirror && clips[1].crop == sources[1].crop && !clips[0].mirror && !clips[0].crop);
  EXPECT_EQ(clips[2].frames, (FrameNumbers{20, 3, 3}));
  EXPECT_EQ(clips[2].padding, 1);
  EXPECT_FALSE(loader.read());
  EXPECT_EQ(loader.position(), (LoaderPosition{1, 0}));
}

TEST_P(Loader, GivesTheSameBatchesOnAnyThreadsAndAfterResuming) {
  const std::vector<ClipSource> sources = sources_of({0, 1, 2, 3, 4, 0, 1});
  ClipLoaderOptions options = training();
  options.threads = 1;
  ClipLoader first(sources, options);
  std::vector<std::pair<LoaderPosition, std::vector<Bytes>>> batches;
  std::set<bool> mirrorings;
  for (LoaderPosition position; (position = first.position()).epoch < 2;) {
    const std::optional<ClipBatch> batch = first.read();
    if (!batch) continue;
    if (position.epoch == 0) expect_as_reported(*batch, sources);
    for (const LoadedClip& clip : batch->clips) mirrorings.insert(clip.mirror);
    batches.emplace_back(position, pictures_in(batch->frames));
  }
  ASSERT_EQ(batches.size(), 8U);
  EXPECT_EQ(mirrorings.size(), 2U);
  EXPECT_TRUE(batches[0].second != batches[4].second);

  options.threads = 5;
  ClipLoader second(sources, options);
  for (const int number : {5, 6, 7, 2, 0, 1}) {
    second.seek(batches[number].first);
    EXPECT_TRUE(pictures_in(second.read().value().frames) == batches[number].second) << number;
  }
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "an epoch has 4 batches", [&] { second.seek({0, 5}); }));
}

TEST_P(Loader, RaisesSkipsOrReplacesABadSource) {
  const std::vector<ClipSource> sources = sources_of({-1, 1, -1, -1, 2, 3});
  ClipLoaderOptions options = small();
  ClipLoader raising(sources, options);
  for (int batch = 0; batch < 2; ++batch)
    EXPECT_TRUE(throws(ErrorCode::io, "0.mp4.missing: ", [&] { raising.read(); }));
  EXPECT_EQ(sources_in(raising.read().value()), (Numbers{4, 5}));

  options.bad_source = BadSource::skip;
  ClipLoader skipping(sources, options);
  const ClipBatch smaller = skipping.read().value();
  EXPECT_EQ(sources_in(smaller), Numbers{1});
  expect_as_reported(smaller, sources);
  ASSERT_EQ(smaller.failures.size(), 1U);
  EXPECT_EQ(smaller.failures[0].source, 0U);
  EXPECT_EQ(smaller.failures[0].error.code(), ErrorCode::io);
  const ClipBatch empty = skipping.read().value();
  EXPECT_TRUE(empty.frames.empty() && empty.clips.empty() && empty.failures.size() == 2);

  options.bad_source = BadSource::replace;
  ClipLoader replacing(sources, options);
  while (const std::optional<ClipBatch> batch = replacing.read()) {
    EXPECT_EQ(batch->clips.size(), 2U);
    expect_as_reported(*batch, sources);
  }
  EXPECT_TRUE(throws(ErrorCode::io, "15 sources that were tried before it",
                     [&] { ClipLoader(sources_of({-1}), options).read(); }));
}

TEST_P(Loader, KeepsNoMoreBatchesAheadThanAskedAndStopsAtOnce) {
  ClipLoaderOptions options = small();
  options.prefetch = 2;
  const FramePool pool(context());
  const Stream stream(context());
  std::atomic<int> blocks = 0;
  options.reader.allocator = [&](std::size_t bytes) {
    const Frame block = pool.acquire({Layout::gray, Sample::u8}, 256, static_cast<int>(bytes / 256 + 1));
    ++blocks;
    return BatchMemory{{block.access(stream).plane(0).data, [&blocks, block](void*) { --blocks; }}, stream};
  };
  const std::vector<ClipSource> sources = sources_of(std::vector(40, 1));
  {
    ClipLoader loader(sources, options);
    EXPECT_EQ(blocks, 0);
    EXPECT_TRUE(loader.wait(100));
    EXPECT_EQ(blocks, 2);
    const ClipBatch batch = loader.read().value();
    EXPECT_EQ(blocks, 3);
    expect_as_reported(batch, sources);
    loader.interrupt();
    EXPECT_TRUE(throws(ErrorCode::cancelled, "interrupted", [&] { loader.read(); }));
  }
  EXPECT_EQ(blocks, 0);
}

TEST(LoaderOptions, ThatNoVideoCouldSatisfyAreNamed) {
  const auto is_refused = [](const std::string& words,
                             const std::function<void(ClipLoaderOptions&, ClipSource&)>& spoil) {
    ClipLoaderOptions options{.reader = {.context = Context::cpu(), .transform = {.width = 8, .height = 8}}};
    ClipSource source{"a.mp4"};
    spoil(options, source);
    return throws(ErrorCode::invalid_argument, words, [&] { ClipLoader({source}, options); });
  };
  EXPECT_TRUE(
      is_refused("a width and a height", [](auto& options, auto&) { options.reader.transform.height = 0; }));
  EXPECT_TRUE(is_refused("batch_size must be from 1", [](auto& options, auto&) { options.batch_size = 0; }));
  EXPECT_TRUE(is_refused("rank must be from 0 to 0", [](auto& options, auto&) { options.rank = 1; }));
  EXPECT_TRUE(is_refused("for a window", [](auto& options, auto&) { options.stride = 2; }));
  EXPECT_TRUE(is_refused("min_area", [](auto& options, auto&) { options.random_crop = {.min_area = 2}; }));
  EXPECT_TRUE(is_refused("number of engines", [](auto& options, auto&) { options.reader.engines = -1; }));
  EXPECT_TRUE(is_refused("a.mp4: it lists 9 frames", [](auto&, auto& source) { source.frames.resize(9); }));
  EXPECT_TRUE(is_refused("a pipe", [](auto&, auto& source) { source.input = "-"; }));
}

// It runs on the driver's doubles too, whose kernels write no pixels.
using GpuLoaderBudget = GpuTest;

TEST_F(GpuLoaderBudget, TooSmallForEveryThreadStillGivesEveryClip) {
  const std::vector<ClipSource> sources = sources_of(std::vector(24, 0));
  ClipLoaderOptions options{.reader = {.context = context(), .transform = {.width = 32, .height = 24}},
                            .batch_size = 4,
                            .threads = 1};
  const auto load_all = [&] {
    std::size_t clips = 0;
    ClipLoader loader(sources, options);
    while (const std::optional<ClipBatch> batch = loader.read()) clips += batch->clips.size();
    return clips;
  };
  EXPECT_EQ(load_all(), sources.size());
  const std::size_t needed = resource_use(context()).total_bytes();
  trim(context());
  set_resource_limits(context(), {.memory_bytes = 2 * needed});
  options.threads = 12;
  EXPECT_EQ(load_all(), sources.size());

  trim(context());
  set_resource_limits(context(), {.memory_bytes = needed / 8});
  options.bad_source = BadSource::skip;
  EXPECT_TRUE(throws(ErrorCode::out_of_memory, "budget", load_all));
  set_resource_limits(context(), {});
}

}  // namespace
}  // namespace cuvio::test
