#include <fmt/format.h>

#include <random>

#include "h264/coding.hpp"
#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

class Reconstruction : public OnEachContext {};
CUVIO_ON_EACH_CONTEXT(Reconstruction);

TEST_P(Reconstruction, IsExactAtEachPreset) {
  for (int level = 1; level <= 7; ++level) {
    for (const Halves halves : {Halves::used, Halves::avoided}) {
      EXPECT_TRUE(decodes_exactly(context(), {.frames = 18}, {.preset = fmt::format("p{}", level)}, halves))
          << level;
    }
  }
}

TEST_P(Reconstruction, IsExactAtEachQp) {
  for (int qp = 0; qp <= 51; ++qp) {
    const Content content = qp % 3 == 0 ? Content::saturated : qp % 3 == 1 ? Content::noise : Content::moving;
    EXPECT_TRUE(decodes_exactly(context(), {content, 4, 48, 32}, {.qp = qp})) << qp;
  }
}

TEST_P(Reconstruction, IsExactForEachContentAtBothEndsOfTheScale) {
  for (const Content content : all_contents) {
    for (const Compression& compression : {Compression{.qp = 0}, {.quality = 23}, {.quality = 51}}) {
      EXPECT_TRUE(decodes_exactly(context(), {content, 12, 48, 32}, compression))
          << static_cast<int>(content);
    }
  }
}

TEST_P(Reconstruction, IsExactInEachRateMode) {
  for (const Tuning tuning : {Tuning::quality, Tuning::low_latency}) {
    for (Compression compression : {Compression{.bitrate = 40'000},
                                    {.bitrate = 40'000, .constant_bitrate = true, .buffer_bits = 8000},
                                    {.quality = 10, .max_bitrate = 30'000},
                                    {.max_bitrate = 3000, .buffer_bits = 1000}}) {
      compression.tuning = tuning;
      EXPECT_TRUE(decodes_exactly(context(), {Content::flashes, 22, 48, 32}, compression))
          << compression.max_bitrate;
    }
  }
}

TEST_P(Reconstruction, IsExactForOneToTwentyFrames) {
  for (int frames = 1; frames <= 20; ++frames)
    EXPECT_TRUE(decodes_exactly(context(), {Content::moving, frames, 48, 16})) << frames;
}

TEST_P(Reconstruction, IsExactWhenFrameNumbersAndOrderCountsWrap) {
  for (const int b_frames : {0, 1, 7, 16}) {
    const Compression compression{
        .preset = "p6", .quality = 35, .gop = 1000, .scene_cuts = false, .b_frames = b_frames};
    EXPECT_TRUE(decodes_exactly(context(), {Content::moving, b_frames < 7 ? 80 : 300, 48, 16}, compression))
        << b_frames;
  }
}

TEST_P(Reconstruction, IsExactAtTheLimitsOfSize) {
  for (const auto& [width, height] : {std::pair{16, 16}, {18, 18}, {4096, 16}, {16, 4096}}) {
    EXPECT_TRUE(decodes_exactly(context(), {Content::fast, 3, width, height}, {.preset = "p1"}))
        << width << "x" << height;
  }
}

TEST_P(Reconstruction, IsExactForRandomSizesOptionsAndContent) {
  const bool on_gpu = context().is_gpu();
  for (unsigned seed = 0; seed < (on_gpu ? 120 : 24); ++seed) {
    std::mt19937 random(seed);
    const auto between = [&](int least, int most) {
      return least + static_cast<int>(random() % (most - least + 1));
    };
    const int longest = on_gpu ? 150 : 40;
    const Scene scene{all_contents[between(0, 7)], between(1, 20), 2 * between(8, longest),
                      2 * between(8, longest)};
    Compression compression{.preset = fmt::format("p{}", between(1, 7)),
                            .gop = between(1, 30),
                            .scene_cuts = between(0, 1) == 1,
                            .b_frames = between(0, 9),
                            .lookahead = between(0, 12),
                            .adaptive_quantization = between(0, 1) == 1};
    if (seed % 3 == 0) compression.quality = between(1, 51);
    if (seed % 3 == 1) compression.qp = between(0, 51);
    if (seed % 3 == 2) compression.bitrate = std::int64_t{between(1, 40)} * scene.width * scene.height;
    EXPECT_TRUE(decodes_exactly(context(), scene, compression)) << "seed " << seed;
  }
}

using GpuReconstruction = GpuTest;

TEST_F(GpuReconstruction, IsExactForLargePictures) {
  EXPECT_TRUE(decodes_exactly(context(), {Content::fast, 10, 1920, 1080}));
  EXPECT_TRUE(decodes_exactly(context(), {Content::noise, 2, 1920, 1080}, {.qp = 14}));
  EXPECT_TRUE(decodes_exactly(context(), {Content::moving, 3, 4096, 2304}));
  EXPECT_TRUE(decodes_exactly(context(), {Content::saturated, 3, 2304, 4096}, {.qp = 0}));
}

}  // namespace
}  // namespace cuvio::test
