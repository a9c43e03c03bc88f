#pragma once

// Inter prediction (section 8.4.2).

#include "h264/kernels/motion.hpp"
#include "h264/kernels/spectrum.hpp"

namespace cuvio::detail::h264 {

/// A lane's luma row of a macroblock, moved. Each quarter sample is the mean of two in the half-pixel planes.
CUVIO_WARP_CODE Row moved_luma(const Common& common, const std::uint8_t* reference, const Place& place,
                               int lane, Motion motion) {
  // Further out, the picture no longer changes in that direction.
  const int x =
      clamped(4 * (16 * place.column + luma_x(lane)) + x_of(motion), -64, 4 * common.luma.width + 16);
  const int y = clamped(4 * (16 * place.row + luma_y(lane)) + y_of(motion), -16, 4 * common.luma.height + 16);
  const auto half_sample = [&](int half_x, int half_y) {
    return window_at(reference, common.luma, half_x >> 1, half_y >> 1, (half_x & 1) + 2 * (half_y & 1)).row();
  };
  // Of the two diagonals, the standard takes the one that avoids whole and centre samples.
  const int crossed = ~(x ^ y) >> 1 & 1;
  const Row a = half_sample(x >> 1, (y + crossed) >> 1);
  const Row b = half_sample((x + 1) >> 1, (y + 1 - crossed) >> 1);
  return {mean_of(a.low, b.low), mean_of(a.high, b.high)};
}

CUVIO_WARP_CODE Word moved_chroma(const Common& common, const std::uint8_t* reference, const Place& place,
                                  int lane, Motion motion) {
  return bilinear_row(reference, common.chroma, 8 * (8 * place.column + chroma_x(lane)) + x_of(motion),
                      8 * (8 * place.row + chroma_y(lane)) + y_of(motion), chroma_plane(lane))
      .low;
}

CUVIO_WARP_CODE Row predicted_luma(const Common& common, const PictureJob& job, const Place& place, int lane,
                                   int list, Motion motion) {
  const Reference& reference = job.references[list][reference_of(motion)];
  const Row row = moved_luma(common, reference.picture, place, lane, motion);
  return job.weighted ? weighted(row, reference.weights[0]) : row;
}

CUVIO_WARP_CODE int second_share(const PictureJob& job, Motion first, Motion second) {
  if (!is_used(first)) return 64;
  return is_used(second) ? job.second_shares[reference_of(first)][reference_of(second)] : 0;
}

/// An unused list reads the first reference where it stands, so that all loads are under way at once.
CUVIO_WARP_CODE Motion readable(Motion motion) { return is_used(motion) ? motion : motion_of(0, 0); }

CUVIO_WARP_CODE PerLane<Row> predicted_luma(const Common& common, const PictureJob& job, const Place& place,
                                            const PerLane<MotionPair>& motion) {
  return per_lane([&](int lane) {
    const MotionPair pair = motion[lane];
    if (job.type != SliceType::b) return predicted_luma(common, job, place, lane, 0, pair.first);
    const auto from = [&](int list, Motion own) {
      return moved_luma(common, job.references[list][reference_of(own)].picture, place, lane, own);
    };
    return blended(from(0, readable(pair.first)), from(1, readable(pair.second)),
                   second_share(job, pair.first, pair.second));
  });
}

CUVIO_WARP_CODE PerLane<Row> predicted_chroma(const Common& common, const PictureJob& job, const Place& place,
                                              const PerLane<MotionPair>& motion) {
  return per_lane([&](int lane) {
    const MotionPair pair = motion[lane];
    const auto from = [&](int list, Motion own) {
      return moved_chroma(common, job.references[list][reference_of(own)].picture, place, lane, own);
    };
    if (job.type == SliceType::b) {
      return Row{blended(from(0, readable(pair.first)), from(1, readable(pair.second)),
                         second_share(job, pair.first, pair.second)),
                 0};
    }
    const Word word = from(0, pair.first);
    return Row{
        job.weighted
            ? weighted(word, job.references[0][reference_of(pair.first)].weights[1 + chroma_plane(lane)])
            : word,
        0};
  });
}

CUVIO_WARP_CODE Pixels predicted_pixels(const Common& common, const PictureJob& job, const Place& place,
                                        const PerLane<MotionPair>& motion) {
  return {predicted_luma(common, job, place, motion), predicted_chroma(common, job, place, motion)};
}

/// What a prediction of a macroblock costs, each lane's part.
struct PredictionCosts {
  PerLane<int> coded;
  PerLane<int> skipped;
};

CUVIO_WARP_CODE PredictionCosts costs_of(const Pixels& prediction, const Pixels& source,
                                         const Target& target) {
  const PerLane<int> luma =
      coding_costs(add_spectrum(prediction.luma, negated_spectrum(source.luma)), target);
  const PerLane<int> chroma =
      coding_costs<0, 4>(add_spectrum(prediction.chroma, negated_spectrum(source.chroma)), target);
  return {per_lane([&](int lane) { return luma[lane] + chroma[lane]; }), per_lane([&](int lane) {
            return 16 * (squared_error(prediction.luma[lane], source.luma[lane]) +
                         squared_error(prediction.chroma[lane], source.chroma[lane]));
          })};
}

/// What a macroblock with a skipped one's motion costs, with or without a residual.
CUVIO_WARP_CODE int inherited_cost(const Parameters& parameters, SliceType type, const Target& target,
                                   const PredictionCosts& costs) {
  const int bits = type == SliceType::b ? parameters.b_inherited_bits : parameters.p_inherited_bits;
  return lesser(warp_sum(costs.skipped), warp_sum(costs.coded) + cost_of_bits(target, bits));
}

}  // namespace cuvio::detail::h264
