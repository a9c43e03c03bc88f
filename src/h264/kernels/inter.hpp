#pragma once

// Codes the residual of the inter macroblocks. Their motion is settled, so none depends on another.

#include "h264/kernels/prediction.hpp"
#include "h264/kernels/residual.hpp"

namespace cuvio::detail::h264 {

/// Quantises the luma with one size of transform, and drops the quadrants that are not worth their bits.
template <int Size>
CUVIO_WARP_CODE Coding quantize_inter_luma(const Common& common, Workbench& bench,
                                           const Quantizer& quantizer) {
  constexpr int width = Size * Size / 8;
  CUVIO_NO_UNROLL
  for (int first = 0; first < 16; first += 2 * Size)
    transform_forward<Size>(*common.tables, bench, {first, warp_lanes / Size}, quantizer.qp);
  const PerLane<BlockResult> blocks =
      quantize<8, width>(bench, quantizer, Size == 8 ? luma_8x8 : luma_4x4, 0, warp_lanes / width);
  PerLane<int> costs = per_lane([&](int lane) { return blocks[lane].cost; });
  PerLane<int> uncoded = per_lane([&](int lane) { return blocks[lane].uncoded_cost; });
  if (Size == 4) {
    costs = paired(paired(costs, 2), 4);
    uncoded = paired(paired(uncoded, 2), 4);
  }
  const Word coded = lanes_where([&](int lane) {
    costs[lane] = lesser(uncoded[lane], costs[lane] + quantizer.cost_of(common.parameters.quadrant_bits));
    if (costs[lane] == uncoded[lane]) write_at(bench.levels.at + 8 * lane, LevelRow{});
    return blocks[lane].coded && costs[lane] < uncoded[lane];
  });
  return {every_second(coded), sum_over_lanes([&](int lane) { return lane % 8 == 0 ? costs[lane] : 0; }),
          sum_over_lanes([&](int lane) { return lane % 8 == 0 ? uncoded[lane] : 0; })};
}

/// Whether a coefficient of the error may reach a level.
CUVIO_WARP_CODE bool stands_out(const PerLane<Row>& prediction, const PerLane<Row>& source,
                                const Parameters& parameters, int qp) {
  const int threshold = times_power_of_2(parameters.quiet_share, (qp + 8) * 256 / 6 - 8 * 256);
  const Spectrum error = add_spectrum(prediction, negated_spectrum(source));
  return lanes_where([&](int lane) { return largest(error[lane].at) > threshold; }) != 0;
}

/// A block for each macroblock.
CUVIO_WARP_CODE void code_inter(const Common& common, const PictureJob& job, int block) {
  CUVIO_SHARED Workbench bench;
  const Parameters& parameters = common.parameters;
  const Place place = place_of(common, block);
  const PerLane<MotionPair> motion =
      per_lane([&](int lane) { return read_at<MotionPair>(job.motion + 8 * block + lane / 8 * 2); });
  if (!is_used(motion[0].first) && !is_used(motion[0].second)) return;

  const Target target = job.targets[block];
  const bool inherits = job.macroblocks[block].inherits;
  const Pixels source = load_pixels(common, job.source, place);
  const Pixels prediction = predicted_pixels(common, job, place, motion);
  bench.source.set(source);
  bench.picture.set(prediction);
  const int lambda = job.type == SliceType::b ? parameters.b_inter_lambda : parameters.inter_lambda;
  const Quantizer luma_quantizer = quantizer_for(common, job.type, target, target.qp, lambda);
  const Quantizer color_quantizer = chroma_quantizer(common, job.type, target, lambda);

  Coding luma{};
  bool large = true;
  if (stands_out(prediction.luma, source.luma, parameters, target.qp)) {
    luma = quantize_inter_luma<8>(common, bench, luma_quantizer);
    if (parameters.small_transforms > (luma.coded == 0 ? 1 : 0)) {
      const PerLane<LevelRow> levels = luma_levels(bench);
      const Coding small = quantize_inter_luma<4>(common, bench, luma_quantizer);
      large = small.coded == 0 ||
              luma.cost <= small.cost + luma_quantizer.cost_of(parameters.small_transform_bits);
      if (large) set_luma_levels(bench, levels);
      if (!large) luma = small;
    }
  }
  Coding chroma{};
  if (stands_out(prediction.chroma, source.chroma, parameters, color_quantizer.qp))
    chroma = quantize_chroma(common, bench, color_quantizer);

  const int gain = (luma.uncoded_cost - luma.cost) / luma_quantizer.cost_of(1) +
                   (chroma.uncoded_cost - chroma.cost) / color_quantizer.cost_of(1);
  if (gain <= parameters.residual_bits + (inherits ? parameters.unskipped_bits : 0) || job.qp >= frozen_qp)
    luma.coded = chroma.coded = 0;

  bool in_range = reconstruct_chroma(common, bench, chroma.coded, color_quantizer.qp);
  if (luma.coded != 0 && large) in_range &= transform_back<8>(*common.tables, bench, {0, 4}, target.qp);
  CUVIO_NO_UNROLL
  for (int first = 0; first < 16; first += 8) {
    if (!large && (luma.coded >> first & 255) != 0)
      in_range &= transform_back<4>(*common.tables, bench, {first, 8}, target.qp);
  }
  store_macroblock(common, job, place, bench,
                   {dc_modes, luma.coded | chroma.coded, Kind::inter, 0, 0, 0, large && luma.coded != 0,
                    inherits, static_cast<std::uint8_t>(target.qp), 0},
                   in_range);
  once([&] { job.macroblocks[block].finished = 1; });
}

}  // namespace cuvio::detail::h264
