#pragma once

// Chooses levels by their error and their bits together. In CABAC the flags of a coefficient depend on its
// place alone, so all coefficients are weighed at once, and sums over the scan then find the best last one.

#include "h264/kernels/transform.hpp"

namespace cuvio::detail::h264 {

/// Costs are in 4096ths of a step squared, and `lambda` is that of a sixteenth of a bit.
struct Quantizer {
  const BlockCosts* costs;  ///< By category.
  int qp;
  int lambda;

  CUVIO_WARP_CODE int cost_of(int eighths) const { return 2 * eighths * lambda; }
};

/// The same in all lanes of a block.
struct BlockResult {
  int cost;
  int uncoded_cost;  ///< With no level, and no flag that says so.
  bool coded;
};

/// The contexts of a level count the ones and the larger levels after it, here in the low and the high byte.
CUVIO_WARP_CODE int tally_of(int level) { return level == 0 ? 0 : level == 1 ? 1 : 256; }

CUVIO_WARP_CODE int level_bits(BinCosts first, BinCosts others, int level) {
  constexpr int sign = 16;
  if (level == 1) return sign + first.zero;
  if (level < 15) return sign + first.one + (level - 2) * others.one + others.zero;
  return sign + first.one + 13 * others.one + 32 * bit_length(level - 14) - 16;
}

/// What one lane finds for its `Count` coefficients. Costs are relative to dropping them all.
template <int Count>
struct LanePlan {
  int levels[Count];  ///< The best that is not 0.
  int kept;           ///< A bit for each that beats 0.
  int inner_cost;     ///< If the block's last level comes later.
  int ending_cost;    ///< If it is one of these,
  int ending;         ///< namely this one.
};

/// Dropping more than 8 steps never pays, and the limit keeps sums within an int.
CUVIO_WARP_CODE int dropping_cost(int size) { return lesser(size, 512) * lesser(size, 512); }

template <int Count>
CUVIO_WARP_CODE LanePlan<Count> plan_levels(const int (&values)[Count], const BlockCosts& costs, int place,
                                            int tally, int lambda) {
  LanePlan<Count> plan{{}, 0, 0, no_cost, 0};
  CUVIO_UNROLLED
  for (int at = Count - 1; at >= 0; --at) {
    const int size = magnitude(values[at]);
    const PlaceCosts flags = costs.places[place + at];
    int inner = lambda * flags.zero;
    int ending = no_cost;
    if (size >= 32) {
      const BinCosts first = costs.level[tally >= 256 ? 0 : lesser(4, 1 + tally)];
      const BinCosts others = costs.level[5 + lesser(4, tally >> 8)];
      const auto cost_at = [&](int level) {
        return (size - 64 * level) * (size - 64 * level) + lambda * level_bits(first, others, level);
      };
      const int nearest = (size + 32) >> 6;
      const int lower = greater(1, nearest - 1);
      const int level = cost_at(lower) < cost_at(nearest) ? lower : nearest;
      const int gain = lesser(cost_at(lower), cost_at(nearest)) - dropping_cost(size);
      plan.levels[at] = level;
      ending = gain + lambda * flags.last;
      if (gain + lambda * flags.inner < inner) {
        inner = gain + lambda * flags.inner;
        plan.kept |= 1 << at;
        tally += tally_of(level);
      }
    }
    plan.inner_cost += inner;
    plan.ending_cost += inner;
    if (ending < plan.ending_cost) {
      plan.ending_cost = ending;
      plan.ending = at;
    }
  }
  return plan;
}

/// Quantises `blocks` blocks from level `first` on. Each takes `Width` lanes of `Count` coefficients.
template <int Count, int Width>
CUVIO_WARP_CODE PerLane<BlockResult> quantize(Workbench& bench, const Quantizer& quantizer, Category category,
                                              int first, int blocks) {
  constexpr int widest_load = 4;
  using Values = Vector<int, (Count > widest_load ? widest_load : Count)>;
  struct alignas(Values) Own {
    int at[Count];
  };
  using OwnLevels = Vector<std::int16_t, Count>;
  const BlockCosts& costs = quantizer.costs[category];
  const auto takes_part = [&](int lane) { return lane < blocks * Width; };
  const PerLane<Own> values = per_lane(
      [&](int lane) { return takes_part(lane) ? read_at<Own>(bench.scaled + first + Count * lane) : Own{}; });
  const auto sum_of_sizes = [&](auto measure) {
    return per_lane([&](int lane) {
      int sum = 0;
      CUVIO_UNROLLED
      for (const int value : values[lane].at) sum += measure(magnitude(value));
      return sum;
    });
  };
  const PerLane<int> uncoded = group_sums<Width>(sum_of_sizes([](int size) { return dropping_cost(size); }));
  const PerLane<int> tallies = sum_of_sizes([](int size) { return tally_of((size + 26) >> 6); });
  PerLane<OwnLevels> levels = in_all_lanes(OwnLevels{});
  PerLane<BlockResult> results = per_lane([&](int lane) {
    return BlockResult{uncoded[lane] + quantizer.lambda * costs.coded.zero, uncoded[lane], false};
  });

  if (lanes_where([&](int lane) { return tallies[lane] != 0; }) != 0) {
    const PerLane<int> all = group_sums<Width>(tallies);
    const PerLane<int> earlier = sums_before<Width>(tallies);
    const PerLane<LanePlan<Count>> plans = per_lane([&](int lane) {
      return plan_levels(values[lane].at, costs, lane % Width * Count,
                         all[lane] - earlier[lane] - tallies[lane], quantizer.lambda);
    });
    const PerLane<int> before =
        sums_before<Width>(per_lane([&](int lane) { return plans[lane].inner_cost; }));
    // The cost of the best ending, with its place below it.
    const PerLane<int> best = group_minima<Width>(per_lane([&](int lane) {
      return 64 * lesser(before[lane] + plans[lane].ending_cost, 1 << 24) + lane % Width * Count +
             plans[lane].ending;
    }));
    each_lane([&](int lane) {
      const int cost = uncoded[lane] + (best[lane] >> 6) + quantizer.lambda * costs.coded.one;
      if (cost >= results[lane].cost) return;
      results[lane] = {cost, uncoded[lane], true};
      const int last = (best[lane] & 63) - lane % Width * Count;
      CUVIO_UNROLLED
      for (int at = 0; at < Count; ++at) {
        const int level =
            at == last || (at < last && (plans[lane].kept >> at & 1) != 0) ? plans[lane].levels[at] : 0;
        levels[lane].at[at] = static_cast<std::int16_t>(values[lane].at[at] < 0 ? -level : level);
      }
    });
  }
  each_lane([&](int lane) {
    if (takes_part(lane)) write_at(bench.levels.at + first + Count * lane, levels[lane]);
  });
  return results;
}

}  // namespace cuvio::detail::h264
