#include "base/timeline.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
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
      (Times{{0, 4000}, {4000, 4000}, {8000, 6000}, {20000, 4000}, {20001, 4000}}));
}

TEST(Timeline, CatchesUpAfterAWrongTimeThatItCouldNotSeeComing) {
  Times times;
  for (std::int64_t number = 0; number < 60; ++number) times.emplace_back(4000 * number, 4000);
  Times spoiled = times;
  spoiled[10].first += 100000;
  spoiled = stamped(spoiled);
  EXPECT_EQ(std::ranges::adjacent_find(spoiled, std::greater_equal()), spoiled.end());
  EXPECT_EQ(Times(spoiled.begin() + 45, spoiled.end()), Times(times.begin() + 45, times.end()));
}

TEST(Timeline, KeepsTheIntervalsOfAClockThatIsSetBack) {
  EXPECT_EQ(stamped({{900000, 4000}, {0, 4000}, {10000, 4000}, {14000, 4000}, {950000, 4000}}),
            (Times{{900000, 4000}, {904000, 4000}, {914000, 4000}, {918000, 4000}, {950000, 4000}}));
}

}  // namespace
}  // namespace cuvio::test
