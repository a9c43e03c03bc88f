#pragma once

// Settles each macroblock's motion. What a vector costs, and how a skipped macroblock moves, depends on the
// final motion of the left and upper neighbours. So this stage runs as a wavefront, and does little else.
//
// A wavefront for each tile of the picture is shorter. It guesses the motion beyond its edges, where a wrong
// guess costs the bits of a vector.

#include "h264/kernels/prediction.hpp"

namespace cuvio::detail::h264 {

struct ChoiceMemory {
  Surroundings around;
  Motion offers[shapes][4][2];
  MotionPair inherited[4];
  int inherited_costs[4];
};

/// The macroblocks that are settled together: part of a row, in a tile that starts at `top`.
struct Stretch {
  int first;
  int end;
  int top;
};

/// Entry `lane` of the surroundings, as the search would have it. That must do for another tile's.
CUVIO_WARP_CODE Motion guessed_motion(const Common& common, const PictureJob& job, const Place& place,
                                      int lane) {
  const int index = surrounding_index(common, place, lane);
  return index < 0 ? absent : job.candidates[index / 8].best[index / 2 % 4][index % 2];
}

/// Waits for the row above, and returns the longest chain that ends there. The left neighbour's motion is in
/// `around` already.
CUVIO_WARP_CODE int await_surroundings(const Common& common, const PictureJob& job, const Place& place,
                                       const Stretch& stretch, const PerLane<Motion>& guesses,
                                       Surroundings& around) {
  const PerLane<const Word*> awaited = per_lane([&](int lane) -> const Word* {
    const int entry = lane % 8 / 2;
    const int column = place.column + (entry == 3) - (entry == 0);
    if (lane >= 16 || place.row == stretch.top || column < stretch.first || column >= stretch.end)
      return nullptr;
    const int index = place.index - common.columns + column - place.column;
    return lane < 8 ? job.motion + 8 * index + (entry % 2 == 1 ? 4 : 6) + lane % 2
                    : &job.candidates[index].chain;
  });
  PerLane<Word> values = guesses;
  wait_until(&job.progress->stalled, [&](int lane) {
    if (awaited[lane] == nullptr) return true;
    values[lane] = peek(awaited[lane]);
    return values[lane] != absent;
  });
  each_lane([&](int lane) {
    if (lane < 8) around.at[lane / 2][lane % 2] = values[lane];
  });
  return -warp_minimum(per_lane([&](int lane) { return lane < 8 ? 0 : -static_cast<int>(values[lane]); }));
}

/// All that the choice for a macroblock reads and that does not depend on its neighbours.
struct Offer {
  Target target;
  Pixels source;
  PerLane<Motion> motion;  ///< Lane 8s + 2q + l has list l of quadrant q in shape s.
  PerLane<int> cost;       ///< Of that quadrant's residual.
  PerLane<bool> still;
  PerLane<Motion> guesses;  ///< Of the row above.
  int intra_cost;
};

CUVIO_WARP_CODE Offer load_offer(const Common& common, const PictureJob& job, const Place& place) {
  const Candidates& candidates = job.candidates[place.index];
  return {job.targets[place.index],
          load_pixels(common, job.source, place),
          per_lane([&](int lane) { return candidates.motion[lane / 8][lane / 2 % 4][lane % 2]; }),
          per_lane([&](int lane) { return candidates.costs[lane / 8][lane / 2 % 4]; }),
          per_lane([&](int lane) { return stands_still(job, place, lane / 8); }),
          per_lane([&](int lane) { return lane < 8 ? guessed_motion(common, job, place, lane) : absent; }),
          candidates.intra_cost};
}

/// Takes the left neighbour's chain, and returns its own.
CUVIO_WARP_CODE int choose_one(const Common& common, const PictureJob& job, const Place& place,
                               const Stretch& stretch, const Offer& offer, int chain, ChoiceMemory& memory) {
  const Parameters& parameters = common.parameters;
  each_lane([&](int lane) { memory.offers[lane / 8][lane / 2 % 4][lane % 2] = offer.motion[lane]; });
  chain = greater(chain, await_surroundings(common, job, place, stretch, offer.guesses, memory.around));

  const PerLane<MotionPair> inherited =
      per_lane([&](int lane) { return inherited_motion(job.type, memory.around, offer.still[lane]); });
  const Pixels prediction = predicted_pixels(common, job, place, inherited);
  PerLane<int> quadrant_costs =
      paired(per_lane([&](int lane) {
               const int shape = lane / 8;
               const int quadrant = lane / 2 % 4;
               const int bits = motion_bits(
                   parameters, offer.motion[lane],
                   predicted_within(memory.around, memory.offers[shape], shape, quadrant, lane % 2));
               const bool sends = (quadrant & shape) == quadrant && is_used(offer.motion[lane]);
               return (sends ? cost_of_bits(offer.target, bits) : 0) + (lane % 2 == 0 ? offer.cost[lane] : 0);
             }),
             1);
  const PredictionCosts costs = costs_of(prediction, offer.source, offer.target);
  const PerLane<int> inherited_sums = group_sums<8>(costs.coded);
  each_lane([&](int lane) {
    if (lane % 8 != 0) return;
    memory.inherited[lane / 8] = inherited[lane];
    memory.inherited_costs[lane / 8] = inherited_sums[lane];
  });

  // In a B picture each quadrant may be direct on its own.
  const Word direct_lanes = lanes_where([&](int lane) {
    const int cost =
        memory.inherited_costs[lane / 2 % 4] - cost_of_bits(offer.target, parameters.direct_quadrant_bits);
    if (job.type != SliceType::b || lane / 8 != quadrants || cost >= quadrant_costs[lane]) return false;
    quadrant_costs[lane] = cost;
    return true;
  });
  const PerLane<int> totals = paired(paired(quadrant_costs, 2), 4);
  const Least best = least_of(per_lane([&](int lane) {
    return totals[lane] + cost_of_bits(offer.target, shape_bits(parameters, job.type, lane / 8));
  }));
  const int skip_cost = inherited_cost(parameters, job.type, offer.target, costs);
  // A long chain holds the whole picture up, so it is ended unless that costs too much.
  const int inter_cost = lesser(best.value, skip_cost);
  const bool intra =
      offer.intra_cost <
          (chain > parameters.intra_chain ? inter_cost / 256 * parameters.long_chain_share : inter_cost) &&
      job.qp < frozen_qp;
  chain = intra ? chain + 1 : 1;
  const bool inherits = skip_cost <= best.value || job.qp >= frozen_qp;
  each_lane([&](int lane) {
    if (lane >= 8) return;
    const bool direct = inherits || (direct_lanes >> (best.lane + lane) & 1) != 0;
    Motion motion =
        direct ? memory.inherited[lane / 2].of(lane % 2) : memory.offers[best.lane / 8][lane / 2][lane % 2];
    if (intra) motion = unused;
    post(job.motion + 8 * place.index + lane, motion);
    if (lane / 2 % 2 == 1) memory.around.at[4 + lane / 4][lane % 2] = motion;
    if (lane == 0) job.macroblocks[place.index].inherits = inherits;
    if (lane == 0) post<Word>(&job.candidates[place.index].chain, chain);
  });
  return chain;
}

/// A block for each row of each tile.
CUVIO_WARP_CODE void choose(const Common& common, const PictureJob& job, int /*block*/) {
  CUVIO_SHARED ChoiceMemory memory;
  const int ticket = take_ticket(&job.progress->choice_tickets[job.pass]);
  const int row = ticket % common.rows;
  const int first = ticket / common.rows * job.tile_columns;
  const Stretch stretch{first, lesser(first + job.tile_columns, common.columns), row - row % job.tile_rows};
  each_lane([&](int lane) {
    if (lane >= 8 && lane < 12)
      memory.around.at[lane / 2][lane % 2] = guessed_motion(common, job, place_at(common, first, row), lane);
  });
  Offer next = load_offer(common, job, place_at(common, first, row));
  CUVIO_NO_UNROLL
  for (int column = first, chain = 1; column < stretch.end; ++column) {
    const Offer offer = next;
    next = load_offer(common, job, place_at(common, lesser(column + 1, stretch.end - 1), row));
    chain = choose_one(common, job, place_at(common, column, row), stretch, offer, chain, memory);
  }
}

}  // namespace cuvio::detail::h264
