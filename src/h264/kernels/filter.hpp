#pragma once

// The temporal filter. It averages a picture with its moved neighbours where they agree with it. No bits then
// go into noise that the pictures which refer to it could not use.

#include "h264/kernels/descent.hpp"

namespace cuvio::detail::h264 {

/// Weighted sums of a lane's first `Count` pixels over several pictures.
template <int Count>
struct Average {
  int sums[Count];
  int weights[Count];

  CUVIO_WARP_CODE void start(Row own) {
    CUVIO_UNROLLED
    for (int at = 0; at < Count; ++at) {
      sums[at] = 256 * pixel_of(own, at);
      weights[at] = 256;
    }
  }

  /// `error` is the block's mean squared error, and `scale` makes 2^16 of the largest error that counts.
  CUVIO_WARP_CODE void add(const Parameters& parameters, Row own, Row other, int error, int scale) {
    const int block_part = lesser(error, 1 << 14) * parameters.filter_block_share >> 8;
    CUVIO_UNROLLED
    for (int at = 0; at < Count; ++at) {
      const int difference = clamped(pixel_of(other, at) - pixel_of(own, at), -32, 32);
      const int mixed = block_part + (difference * difference * (256 - parameters.filter_block_share) >> 4);
      const int trust = greater(0, 256 - (mixed * scale >> 8));
      const int weight = trust * trust * parameters.filter_weight >> 16;
      sums[at] += weight * pixel_of(other, at);
      weights[at] += weight;
    }
  }

  CUVIO_WARP_CODE Row result() const {
    return row_from([&](int at) {
      return at < Count ? (sums[at % Count] + weights[at % Count] / 2) / weights[at % Count] : 0;
    });
  }
};

CUVIO_WARP_CODE PerLane<Motion> filter_motion(const Common& common, const FilterJob& job, const Place& place,
                                              int other, const Spectrum& source, const Target& target,
                                              Seeds& seeds) {
  auto descent = start_descent(common, target, source, whole, [&](int lane, Motion motion) {
    return faded(moved_luma(common, job.others[other], place, lane, motion), job.weights[other][0]);
  });
  PerLane<Motion> predicted = in_all_lanes(job.vectors[other][place.index]);
  seeds.fill([&](int number, int) {
    return number > 4 ? motion_of(0, 0) : job.vectors[other][index_around(common, place, number)];
  });
  CUVIO_NO_UNROLL
  for (int turn = 0; turn < 2; ++turn) {
    seeds.each_distinct([&](const PerLane<Motion>& seed) { descent.consider(seed, predicted); });
    descent.descend(turn == 0 ? 2 : common.parameters.filter_step, common.parameters.search_rounds);
    if (turn == 1 || common.parameters.filter_step == 0) break;
    predicted = per_lane([&](int lane) { return descent.best[lane].motion; });
    seeds.fill([&](int number, int quadrant) {
      if (number == 0 || number > 2) return predicted[0];
      return job.vectors[other][index_around(common, place,
                                             number == 1 ? 1 + quadrant % 2 * 2 : 2 + quadrant / 2 * 2)];
    });
    descent.shape = quadrants;
    each_lane([&](int lane) { descent.best[lane].cost = no_cost; });
  }
  return per_lane([&](int lane) { return descent.best[lane].motion; });
}

/// A block for each macroblock.
CUVIO_WARP_CODE void filter(const Common& common, const FilterJob& job, int block) {
  CUVIO_SHARED Seeds seeds;
  const Parameters& parameters = common.parameters;
  const Place place = place_of(common, block);
  const Pixels own = load_pixels(common, job.picture, place);
  const Spectrum source = negated_spectrum(own.luma);
  const Target target =
      target_at(parameters, job.qp - 16 * parameters.filter_search_offset, parameters.mode_lambda);
  const int coarseness = job.qp - 28 * 256;
  const int growth = coarseness < 0 ? parameters.filter_fading : parameters.filter_growth;
  const int limit = times_power_of_2(parameters.filter_limit, coarseness * growth / (3 * 256));
  const int scale = 4096 / clamped(limit, 1, 250);

  PerLane<Average<8>> luma;
  PerLane<Average<4>> chroma;
  each_lane([&](int lane) {
    luma[lane].start(own.luma[lane]);
    chroma[lane].start(own.chroma[lane]);
  });
  CUVIO_NO_UNROLL
  for (int other = 0; other < job.count; ++other) {
    const PerLane<Motion> motion = filter_motion(common, job, place, other, source, target, seeds);
    const Pixels moved{per_lane([&](int lane) {
                         return faded(moved_luma(common, job.others[other], place, lane, motion[lane]),
                                      job.weights[other][0]);
                       }),
                       per_lane([&](int lane) {
                         const Word row = moved_chroma(common, job.others[other], place, lane, motion[lane]);
                         return Row{weighted(row, job.weights[other][1 + chroma_plane(lane)]), 0};
                       })};
    const PerLane<int> luma_errors =
        group_sums<8>(per_lane([&](int lane) { return squared_error(moved.luma[lane], own.luma[lane]); }));
    const PerLane<int> chroma_errors = group_sums<4>(
        per_lane([&](int lane) { return squared_error(moved.chroma[lane], own.chroma[lane]); }));
    each_lane([&](int lane) {
      luma[lane].add(parameters, own.luma[lane], moved.luma[lane], luma_errors[lane] / 4, scale);
      chroma[lane].add(parameters, own.chroma[lane], moved.chroma[lane],
                       greater(chroma_errors[lane], luma_errors[lane] / 8), scale);
    });
  }
  store_pixels(common, job.filtered, place,
               {per_lane([&](int lane) { return luma[lane].result(); }),
                per_lane([&](int lane) { return chroma[lane].result(); })});
}

}  // namespace cuvio::detail::h264
