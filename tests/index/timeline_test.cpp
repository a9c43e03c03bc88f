#include "base/timeline.hpp"

#include <gtest/gtest.h>

#include <utility>
#include <vector>

namespace cuvio::test {
namespace {

using Times = std::vector<std::pair<std::int64_t, std::int64_t>>;

/// Timestamps and durations after a clock of 25 fps, in ticks of a hundred-thousandth of a second.
Times stamped(Times times) {
  detail::Timeline clock(Track{.time_base = {1, 100000}, .video = {.frame_rate = {25, 1}}});
  for (auto& [pts, duration] : times) clock.stamp(pts, duration);
  return times;
}

TEST(Timeline, KeepsWhatTheContainerGaveHoweverUneven) {
  const Times uneven{{-500, 500}, {0, 1}, {1, 90000}, {200000, 4000}};
  EXPECT_EQ(stamped(uneven), uneven);
}

TEST(Timeline, CompletesMissingAndDisorderedTimes) {
  EXPECT_EQ(
      stamped({{no_timestamp, 0}, {no_timestamp, 1}, {no_timestamp, 6000}, {20000, 4000}, {20000, 4000}}),
      (Times{{0, 4000}, {4000, 4000}, {8000, 6000}, {20000, 4000}, {24000, 4000}}));
}

TEST(Timeline, KeepsTheIntervalsOfAClockThatIsSetBack) {
  EXPECT_EQ(stamped({{900000, 4000}, {0, 4000}, {10000, 4000}, {14000, 4000}, {950000, 4000}}),
            (Times{{900000, 4000}, {904000, 4000}, {914000, 4000}, {918000, 4000}, {950000, 4000}}));
}

}  // namespace
}  // namespace cuvio::test
