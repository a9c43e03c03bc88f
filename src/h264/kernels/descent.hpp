#pragma once

// The search for the best vector of each partition of a macroblock, all partitions at once.

#include "h264/kernels/prediction.hpp"

namespace cuvio::detail::h264 {

/// Each lane gets the sum over its partition.
CUVIO_WARP_CODE PerLane<int> partition_sums(const PerLane<int>& values, int shape) {
  if (shape == whole) return in_all_lanes(warp_sum(values));
  const PerLane<int> sums = group_sums<8>(values);
  return shape == quadrants ? sums : paired(sums, shape == stacked ? 8 : 16);
}

/// The best motion so far of a lane's partition.
struct Found {
  Motion motion;
  Motion predicted;
  int cost;      ///< Of the partition's residual and vector.
  int residual;  ///< The lane's own part of that.
};

/// `Predict` gives a lane's row for a motion.
template <class Predict>
struct Descent {
  const Common& common;
  const Target& target;
  const Spectrum& source;
  int shape;
  Predict predict;
  PerLane<Found> best;

  /// Returns the lanes that take the trial.
  CUVIO_WARP_CODE Word consider(const PerLane<Motion>& trial, const PerLane<Motion>& predicted) {
    const PerLane<int> residual = coding_costs(
        add_spectrum(per_lane([&](int lane) { return predict(lane, trial[lane]); }), source), target);
    const PerLane<int> sums = partition_sums(residual, shape);
    return lanes_where([&](int lane) {
      const int cost =
          sums[lane] + cost_of_bits(target, motion_bits(common.parameters, trial[lane], predicted[lane]));
      if (cost >= best[lane].cost) return false;
      best[lane] = {trial[lane], predicted[lane], cost, residual[lane]};
      return true;
    });
  }

  /// Steps sideways and then up or down while that helps, with steps that halve down to a quarter pixel.
  CUVIO_WARP_CODE void descend(int step, int rounds) {
    const PerLane<Motion> predicted = per_lane([&](int lane) { return best[lane].predicted; });
    for (int round = 1; step > 0;) {
      Word moved = 0;
      PerLane<Motion> centre{};
      CUVIO_NO_UNROLL
      for (int turn = 0; turn < 4; ++turn) {
        if (turn % 2 == 0) centre = per_lane([&](int lane) { return best[lane].motion; });
        const int offset = turn % 2 == 0 ? step : -step;
        const Word taken = consider(
            per_lane([&](int lane) {
              return allowed_motion(common, x_of(centre[lane]) + (turn < 2 ? offset : 0),
                                    y_of(centre[lane]) + (turn < 2 ? 0 : offset), reference_of(centre[lane]));
            }),
            predicted);
        moved |= taken;
        if (~taken == 0) turn |= 1;  // The opposite direction cannot be better too.
      }
      if (moved != 0 && round++ < rounds) continue;
      step /= 2;
      round = 1;
    }
  }
};

template <class Predict>
CUVIO_WARP_CODE Descent<Predict> start_descent(const Common& common, const Target& target,
                                               const Spectrum& source, int shape, Predict predict) {
  return {common, target,  source,
          shape,  predict, in_all_lanes(Found{motion_of(0, 0), motion_of(0, 0), no_cost, 0})};
}

/// Eight starting points for each quadrant.
struct Seeds {
  static constexpr int count = 8;
  Motion at[count][4];

  /// `seed` gives the one of a number for a quadrant.
  template <class Seed>
  CUVIO_WARP_CODE void fill(Seed seed) {
    each_lane([&](int lane) { at[lane / 4][lane % 4] = seed(lane / 4, lane % 4); });
  }

  /// Calls `work` with each one that does not repeat an earlier one.
  template <class Work>
  CUVIO_WARP_CODE void each_distinct(Work work) const {
    CUVIO_NO_UNROLL
    for (Word left = 0x11111111; left != 0;) {
      const int number = lowest_one(left) / 4;
      const Word same = lanes_where([&](int lane) { return at[lane / 4][lane % 4] == at[number][lane % 4]; });
      left &= ~(same & same >> 1 & same >> 2 & same >> 3);
      work(per_lane([&](int lane) { return at[number][lane / 8]; }));
    }
  }
};

/// The macroblock itself for 0, and its left, upper, right and lower neighbour for 1 to 4.
CUVIO_WARP_CODE int index_around(const Common& common, const Place& place, int number) {
  return index_near(common, place, (number == 3) - (number == 1), (number == 4) - (number == 2));
}

}  // namespace cuvio::detail::h264
