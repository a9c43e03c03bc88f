#include "cuvio/frame_index.hpp"

#include <cmath>

#include "support/contexts.hpp"

namespace cuvio::test {
namespace {

/// Six frames from 1 s on, in milliseconds, of which the third is held for 300 ms.
const FrameIndex six(
    {{1000, 100, true}, {1100, 100}, {1200, 300}, {1500, 100, true}, {1600, 100}, {1700, 100}}, {1, 1000});

TEST(FrameIndex, ATimeGivesTheFrameOnShow) {
  EXPECT_EQ(six.at_time(0), 0);
  EXPECT_EQ(six.at_time(1.0999), 0);
  EXPECT_EQ(six.at_time(1.1), 1);
  EXPECT_EQ(six.at_time(1.49), 2);
  EXPECT_EQ(six.at_time(1.799), 5);
  for (const double outside : {-0.1, 1.8, std::nan("")}) {
    EXPECT_TRUE(throws(ErrorCode::out_of_range, "runs from 1.000 to 1.800 s", [&] { six.at_time(outside); }));
  }
}

TEST(FrameIndex, FindsTheNearestFrameWithinATolerance) {
  EXPECT_EQ(six.nearest(0.96), 0);
  EXPECT_EQ(six.nearest(1.34), 2);
  EXPECT_EQ(six.nearest(1.36), 3);
  EXPECT_EQ(six.nearest(1.84), 5);
  EXPECT_EQ(six.nearest(1.49, 0.02), 3);
  EXPECT_EQ(six.nearest(9, INFINITY), 5);
  for (const double outside : {0.94, 1.86, std::nan("")})
    EXPECT_TRUE(throws(ErrorCode::out_of_range, "runs from 1.000 to 1.800 s", [&] { six.nearest(outside); }));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "the nearest is frame 3, at 1.500000 s",
                     [] { six.nearest(1.4, 0.05); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "tolerance", [] { six.nearest(1.5, -1); }));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "has 0 frames", [] { FrameIndex({}, {1, 1}).nearest(0); }));
}

TEST(FrameIndex, TimesInSinglePrecisionFindTheirFrames) {
  std::vector<FrameIndex::Entry> frames;
  frames.reserve(1800);
  for (std::int64_t number = 0; number < 1800; ++number) frames.push_back({1001 * number, 1001});
  const FrameIndex minute(frames, {1, 30000});
  int missed_by_flooring = 0;
  for (std::int64_t number = 0; number < minute.size(); ++number) {
    const auto stored = static_cast<float>(minute.seconds(number));
    ASSERT_EQ(minute.nearest(stored, 1e-4), number);
    missed_by_flooring += minute.at_time(stored) != number ? 1 : 0;
  }
  EXPECT_GT(missed_by_flooring, 0);
}

TEST(FrameIndex, PicksFrames) {
  EXPECT_EQ(six.range(1, 99, 2), (FrameNumbers{1, 3, 5}));
  EXPECT_EQ(six.between(1.15, 1.6), (FrameNumbers{1, 2, 3}));
  EXPECT_EQ(six.at_rate(10, 1), (FrameNumbers{0, 1, 2, 2, 2, 3, 4, 5}));
  EXPECT_EQ(six.at_rate(2.5, 1.1), (FrameNumbers{1, 3}));
  EXPECT_EQ(six.evenly_spaced(3), (FrameNumbers{1, 3, 5}));
  EXPECT_EQ(six.key_frames(), (FrameNumbers{0, 3}));
}

TEST(FrameIndex, SamplingAtTheVideosOwnRateGivesEachFrameDespiteRoundedTimes) {
  std::vector<FrameIndex::Entry> frames(300);
  for (std::size_t number = 0; number < frames.size(); ++number)
    frames[number] = {std::lround(number * 1000 / 30.0), 33};
  const FrameIndex rounded(frames, {1, 1000});
  EXPECT_EQ(rounded.at_rate(30, 0), rounded.range(0));
}

TEST(FrameIndex, RefusesWhatItLacks) {
  EXPECT_TRUE(
      throws(ErrorCode::out_of_range, "there is no frame 6: the video has 6 frames", [] { six.range(6); }));
  EXPECT_TRUE(throws(ErrorCode::out_of_range, "no frame -1", [] { six.seconds(-1); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "stride", [] { six.range(0, 3, 0); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "rate", [] { six.at_rate(0, 1); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "over 1000000 frames", [] { six.at_rate(4e6, 1); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "cannot pick", [] { six.evenly_spaced(4'000'000); }));
  EXPECT_TRUE(throws(ErrorCode::invalid_argument, "not after the start", [] { six.between(1.5, 1.2); }));
}

}  // namespace
}  // namespace cuvio::test
