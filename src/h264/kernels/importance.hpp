#pragma once

// What each macroblock would cost, how much later pictures inherit from it, and the quantiser that follows.

#include "h264/kernels/matching.hpp"

namespace cuvio::detail::h264 {

/// The least cost of a few plain intra predictions, at half size.
CUVIO_WARP_CODE PerLane<int> reduced_intra_costs(const std::uint8_t* picture, const ReducedBlocks& blocks) {
  const Spectrum source = negated_spectrum(blocks.rows(picture));
  const PerLane<Row> above = per_lane([&](int lane) {
    return kernels::load<Row>(picture + offset_of(blocks.layout, blocks.x[lane], (blocks.y[lane] & ~7) - 1));
  });
  const PerLane<int> left = per_lane(
      [&](int lane) { return int{picture[offset_of(blocks.layout, blocks.x[lane] - 1, blocks.y[lane])]}; });
  const PerLane<int> left_sums = group_sums<8>(left);
  PerLane<int> least = in_all_lanes(no_cost);
  CUVIO_UNROLLED
  for (int mode = 0; mode < 4; ++mode) {
    const PerLane<int> costs = block_differences(
        per_lane([&](int lane) {
          const Word flat =
              repeated(mode == 0 ? (left_sums[lane] + sum_of(above[lane]) + 8) >> 4 : left[lane]);
          if (mode < 2) return Row{flat, flat};
          return mode == 2 ? above[lane]
                           : Row{mean_of(flat, above[lane].low), mean_of(flat, above[lane].high)};
        }),
        source);
    least = per_lane([&](int lane) { return lesser(least[lane], costs[lane]); });
  }
  return least;
}

/// A block for each four macroblocks.
CUVIO_WARP_CODE void survey(const Common& common, const SurveyJob& job, int block) {
  const Parameters& parameters = common.parameters;
  const ReducedBlocks blocks(common.reduced[0], block);
  const PerLane<int> intra = reduced_intra_costs(job.picture, blocks);
  const auto add_up = [&](unsigned long long& sum, const PerLane<int>& values) {
    const int total = warp_sum(per_lane([&](int lane) { return blocks.leads(lane) ? values[lane] : 0; }));
    once([&] { add_atomically<unsigned long long>(&sum, total); });
  };

  PerLane<int> samples = in_all_lanes(0);
  PerLane<int> squares = samples;
  PerLane<int> texture = samples;
  CUVIO_UNROLLED
  for (int quadrant = 0; quadrant < 4; ++quadrant) {
    const PerLane<Row> rows = per_lane([&](int lane) {
      return kernels::load<Row>(job.picture +
                                offset_of(common.luma, 2 * blocks.x[lane] + quadrant % 2 * 8,
                                          2 * (blocks.y[lane] & ~7) + quadrant / 2 * 8 + lane % 8));
    });
    const PerLane<int> sum = group_sums<8>(per_lane([&](int lane) { return sum_of(rows[lane]); }));
    const PerLane<int> square =
        group_sums<8>(per_lane([&](int lane) { return product_of(rows[lane], rows[lane]); }));
    each_lane([&](int lane) {
      samples[lane] += sum[lane];
      squares[lane] += square[lane];
      const int brightness = clamped(sum[lane] / 64 - 32, 0, 64);
      const int floor = brightness * parameters.texture_floor + (64 - brightness) * parameters.dark_floor;
      texture[lane] += fixed_log2(square[lane] - (sum[lane] * sum[lane] >> 6) + floor + 1);
    });
  }
  add_up(job.sums->intra_cost, intra);
  add_up(job.sums->samples[0], samples);
  add_up(job.sums->luma_squares, squares);
  for (int plane = 0; plane < 2; ++plane) {
    add_up(job.sums->samples[1 + plane], group_sums<8>(per_lane([&](int lane) {
             return sum_of(kernels::load<Row>(
                 job.picture + offset_of(common.chroma, blocks.x[lane], blocks.y[lane], plane)));
           })));
  }
  each_lane([&](int lane) {
    if (!blocks.leads(lane)) return;
    constexpr int usual_texture = 11 * 256;  // A variance of 32.
    const int exponent =
        (usual_texture - texture[lane] / 4) * parameters.texture_strength / parameters.importance_strength;
    job.surveys[blocks.index[lane]] = {intra[lane], greater(1, times_power_of_2(256, exponent)), 0, 0};
  });
}

/// A block for each four macroblocks.
CUVIO_WARP_CODE void estimate(const Common& common, const EstimateJob& job, int block) {
  const ReducedBlocks blocks(common.reduced[0], block);
  const Spectrum source = negated_spectrum(blocks.rows(job.picture));
  // The cost, and below it the lists.
  PerLane<int> best = per_lane([&](int lane) { return 4 * job.surveys[blocks.index[lane]].intra_cost + 3; });
  const auto consider = [&](const PerLane<Row>& prediction, int lists) {
    const PerLane<int> costs = block_differences(prediction, source);
    best = per_lane([&](int lane) { return lesser(best[lane], 4 * costs[lane] + 3 - lists); });
  };
  const auto from = [&](int list) {
    return per_lane([&](int lane) {
      const Motion motion = job.vectors[list][blocks.index[lane]];
      return faded(blocks.moved(job.others[list], lane, x_of(motion), y_of(motion)), job.weight);
    });
  };
  const PerLane<Row> first = from(0);
  consider(first, 1);
  if (job.others[1] != nullptr) {
    const PerLane<Row> second = from(1);
    consider(second, 2);
    consider(per_lane([&](int lane) { return blended(first[lane], second[lane], job.second_share); }), 3);
  }
  const int sum = sum_over_lanes([&](int lane) { return blocks.leads(lane) ? best[lane] / 4 : 0; });
  each_lane([&](int lane) {
    if (lane == 0) add_atomically<unsigned long long>(job.sum, sum);
    if (!blocks.leads(lane)) return;
    job.estimates[blocks.index[lane]] = {static_cast<std::uint16_t>(best[lane] / 4),
                                         static_cast<std::uint16_t>(3 - best[lane] % 4)};
  });
}

CUVIO_WARP_CODE int importance_of(const Survey& survey) {
  constexpr int most = 1 << 20;  // Many blocks may point at one.
  return survey.own_importance + static_cast<int>(lesser<Word>(survey.inner_importance, most) +
                                                  lesser<Word>(survey.chain_importance, most));
}

/// Shares an amount among the four macroblocks that a moved one overlaps.
CUVIO_WARP_CODE void bequeath(const Common& common, const PropagateJob& job, const Place& place, int list,
                              int amount) {
  const Motion motion = job.vectors[list][place.index];
  const int x = 64 * place.column + x_of(motion);
  const int y = 64 * place.row + y_of(motion);
  for (int corner = 0; corner < 4; ++corner) {
    const int column = (x >> 6) + corner % 2;
    const int row = (y >> 6) + corner / 2;
    const int area = (corner % 2 == 0 ? 64 - (x & 63) : x & 63) * (corner / 2 == 0 ? 64 - (y & 63) : y & 63);
    if (area == 0 || column < 0 || column >= common.columns || row < 0 || row >= common.rows) continue;
    Survey& heir = job.others[list][row * common.columns + column];
    add_atomically(job.along_chain ? &heir.chain_importance : &heir.inner_importance,
                   static_cast<int>((std::int64_t{amount} * area + 2048) >> 12));
  }
}

/// In 256ths. Errors are inherited as far as the prediction is good, or too good for a residual to be coded.
CUVIO_WARP_CODE int inherited_share(const Parameters& parameters, const Survey& survey, Estimate estimate,
                                    int step) {
  const int detail = survey.intra_cost + (step * parameters.inherited_step_share >> 10) + 1;
  return (detail - estimate.cost) *
         (estimate.lists == 3 ? parameters.bi_inherited_share : parameters.inherited_share) / detail;
}

/// Passes a picture's importance on to its references. A block for each 32 macroblocks.
CUVIO_WARP_CODE void propagate(const Common& common, const PropagateJob& job, int block) {
  each_lane([&](int lane) {
    const int index = block * warp_lanes + lane;
    if (index >= common.columns * common.rows) return;
    const Survey survey = job.surveys[index];
    const Estimate estimate = job.estimates[index];
    const int amount =
        (importance_of(survey) * inherited_share(common.parameters, survey, estimate, job.step) >> 8) *
            job.gain >>
        4;
    for (int list = 0; list < 2; ++list) {
      if ((estimate.lists >> list & 1) == 0 || job.others[list] == nullptr) continue;
      const int part = estimate.lists != 3 ? 64 : list == 0 ? 64 - job.second_share : job.second_share;
      bequeath(common, job, place_of(common, index), list, amount * part >> 6);
    }
  });
}

/// Sets what an anchor owes to later ones to what the unseen ones would inherit. A block for each 32
/// macroblocks.
CUVIO_WARP_CODE void start_chain(const Common& common, const PropagateJob& job, int block) {
  each_lane([&](int lane) {
    const int index = block * warp_lanes + lane;
    if (index >= common.columns * common.rows) return;
    Survey survey = job.surveys[index];
    survey.chain_importance = 0;
    if (job.unseen_anchors > 0 && job.estimates[index].lists != 0) {
      const int share = inherited_share(common.parameters, survey, job.estimates[index], job.step);
      for (int count = 0; count < job.unseen_anchors; ++count)
        survey.chain_importance = importance_of(survey) * share >> 8;
    }
    job.surveys[index].chain_importance = survey.chain_importance;
  });
}

/// Begins a picture: sets each macroblock's target, and clears what later stages count in. A block for each
/// row.
CUVIO_WARP_CODE void set_targets(const Common& common, const PictureJob& job, int row) {
  const Parameters& parameters = common.parameters;
  const int lambda = job.type == SliceType::b ? parameters.b_mode_lambda : parameters.mode_lambda;
  int qp = -64;
  int sum = 0;
  for (int first = 0; first < common.columns; first += warp_lanes) {
    const int count = lesser(warp_lanes, common.columns - first);
    const PerLane<int> fine = per_lane([&](int lane) {
      if (job.uniform || lane >= count) return lesser(job.qp, 75 * 256);
      const int importance = importance_of(job.surveys[row * common.columns + first + lane]);
      return clamped(job.qp - ((fixed_log2(importance) - 8 * 256) * parameters.importance_strength >> 4), 0,
                     75 * 256);
    });
    PerLane<int> chosen = fine;
    for (int at = 0; at < count; ++at) {
      const int wanted = lesser(from_lane(fine, at), 51 * 256);
      if (magnitude(wanted - 256 * qp) > 16 * parameters.qp_hysteresis) qp = (wanted + 128) >> 8;
      sum += qp;
      chosen = per_lane([&](int lane) { return lane == at ? qp : chosen[lane]; });
    }
    each_lane([&](int lane) {
      if (lane >= count) return;
      const int index = row * common.columns + first + lane;
      Target target = target_at(parameters, fine[lane], lambda);
      target.qp = static_cast<std::int16_t>(chosen[lane]);
      job.targets[index] = target;
      job.macroblocks[index].finished = 0;
      if (job.type != SliceType::i) return;
      for (int entry = 0; entry < 8; ++entry) job.motion[8 * index + entry] = unused;
    });
  }
  once([&] {
    job.row_states[row] = {sum, 0, 0};
    if (row == 0) *job.progress = {};
  });
}

/// The mean of the macroblocks' QPs.
CUVIO_WARP_CODE int slice_qp(const Common& common, const RowState* row_states) {
  const int count = common.columns * common.rows;
  const int sum = sum_over_lanes([&](int lane) {
    int own = 0;
    for (int row = lane; row < common.rows; row += warp_lanes) own += row_states[row].qp_sum;
    return own;
  });
  return (sum + count / 2) / count;
}

}  // namespace cuvio::detail::h264
