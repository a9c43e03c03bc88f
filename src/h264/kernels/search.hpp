#pragma once

// Finds the best motion for each shape of a macroblock. All macroblocks are searched at once, so vectors are
// priced against a guess of the neighbours' motion: the lookahead's, or that of the pass before.

#include "h264/kernels/descent.hpp"

namespace cuvio::detail::h264 {

struct SearchMemory {
  Surroundings around;
  Seeds seeds;
  Motion by_reference[2][most_references];  ///< The best vector of the whole macroblock.
  Motion single[shapes][4][2];              ///< The best with one list alone.
  MotionPair joint;                         ///< The best of the whole macroblock with both.
};

/// The motion of a lane's partition in one list or both.
struct Choice {
  MotionPair motion;
  int cost;
  int residual;
};

class Search {
 public:
  CUVIO_WARP_CODE Search(const Common& common, const PictureJob& job, int index, SearchMemory& memory)
      : common_(common),
        parameters_(common.parameters),
        job_(job),
        memory_(memory),
        place_(place_of(common, index)),
        target_(job.targets[index]),
        lists_(job.type == SliceType::b ? 2 : 1),
        out_(job.candidates[index]) {}

  CUVIO_WARP_CODE void run() {
    const Pixels source = load_pixels(common_, job_.source, place_);
    luma_ = negated_spectrum(source.luma);
    chroma_ = negated_spectrum(source.chroma);
    load_guess();
    each_lane([&](int lane) {
      if (lane < 4 * shapes) out_.costs[lane / 4][lane % 4] = no_cost / 4;
      out_.motion[lane / 8][lane / 2 % 4][lane % 2] = lane % 2 == 0 ? motion_of(0, 0) : unused;
    });
    if (!try_inherited(source)) search_shapes();
    each_lane([&](int lane) {
      if (lane == 0) out_.least_cost = least_;
      if (lane == 0) out_.intra_cost = no_cost;
      if (lane == 0) out_.chain = 0;
      if (lane % 8 == 0) write_at(out_.best[lane / 8], best_[lane]);
      if (lane % 8 == 0)
        write_at(job_.motion + 8 * place_.index + lane / 4,
                 job_.settles ? MotionPair{absent, absent} : best_[lane]);
    });
  }

 private:
  CUVIO_WARP_CODE Motion foreseen(int list, int index) const {
    const Motion motion = job_.hints[list][index];
    return allowed_motion(common_, x_of(motion), y_of(motion), 0);
  }

  CUVIO_WARP_CODE Motion hint(int list, int index) const {
    if (job_.pass == 0) return foreseen(list, index);
    const Motion motion = job_.wholes[2 * index + list];
    return allowed_motion(common_, x_of(motion), y_of(motion), 0);
  }

  CUVIO_WARP_CODE void load_guess() {
    if (job_.pass > 0) return load_surroundings(common_, job_.guess, place_, memory_.around);
    each_lane([&](int lane) {
      const int index = surrounding_index(common_, place_, lane);
      if (lane >= 2 * Surroundings::count) return;
      memory_.around.at[lane / 2][lane % 2] = index < 0           ? absent
                                              : lane % 2 < lists_ ? hint(lane % 2, index / 8)
                                                                  : unused;
    });
  }

  CUVIO_WARP_CODE void keep(int shape, const PerLane<MotionPair>& motion, const PerLane<int>& residual) {
    const PerLane<int> sums = group_sums<8>(residual);
    each_lane([&](int lane) {
      if (lane % 8 != 0) return;
      write_at(out_.motion[shape][lane / 8], motion[lane]);
      out_.costs[shape][lane / 8] = sums[lane];
    });
  }

  /// True if a skipped macroblock would be so good that no search can pay.
  CUVIO_WARP_CODE bool try_inherited(const Pixels& source) {
    best_ = per_lane([&](int lane) {
      return inherited_motion(job_.type, memory_.around, stands_still(job_, place_, lane / 8));
    });
    const PredictionCosts costs = costs_of(predicted_pixels(common_, job_, place_, best_), source, target_);
    least_ = inherited_cost(parameters_, job_.type, target_, costs);
    if (least_ > cost_of_bits(target_, lists_ == 2 ? parameters_.b_settled_bits : parameters_.settled_bits))
      return false;

    const MotionPair first{from_lane(per_lane([&](int lane) { return best_[lane].first; }), 0),
                           from_lane(per_lane([&](int lane) { return best_[lane].second; }), 0)};
    const bool varies = lanes_where([&](int lane) {
                          return best_[lane].first != first.first || best_[lane].second != first.second;
                        }) != 0;
    keep(varies ? quadrants : whole, best_, costs.coded);
    each_lane([&](int lane) {
      if (job_.pass == 0 && lane < lists_) job_.wholes[2 * place_.index + lane] = readable(first.of(lane));
    });
    return true;
  }

  CUVIO_WARP_CODE void search_shapes() {
    int whole_cost = 0;
    CUVIO_NO_UNROLL
    for (int turn = 0; turn < shapes; ++turn) {
      const int shape = turn == 1 ? quadrants : turn == 3 ? side_by_side : turn;
      const PerLane<Choice> choice = search_shape(shape);
      const PerLane<MotionPair> motion = per_lane([&](int lane) { return choice[lane].motion; });
      const PerLane<int> chroma =
          coding_costs<0, 4>(add_spectrum(predicted_chroma(common_, job_, place_, motion), chroma_), target_);
      keep(shape, motion, per_lane([&](int lane) { return choice[lane].residual + chroma[lane]; }));
      const int cost =
          cost_of_bits(target_, shape_bits(parameters_, job_.type, shape)) + sum_over_lanes([&](int lane) {
            return chroma[lane] + (lane == 8 * (lane / 8 & shape) ? choice[lane].cost : 0);
          });
      if (cost < least_) {
        least_ = cost;
        best_ = motion;
      }
      if (shape == whole) {
        whole_cost = cost;
        if (!job_.settles ||
            least_ < cost_of_bits(target_, lists_ == 2 ? parameters_.b_split_bits : parameters_.split_bits))
          return;
      }
      // Halves lie between the whole and the quadrants, in bits and in error.
      if (shape == quadrants &&
          cost > whole_cost + cost_of_bits(target_, lists_ * parameters_.halves_margin_bits))
        return;
    }
  }

  CUVIO_WARP_CODE PerLane<Choice> search_shape(int shape) {
    const MotionPair rest{motion_of(0, 0), unused};
    PerLane<Choice> choice = in_all_lanes(Choice{rest, no_cost, 0});
    CUVIO_NO_UNROLL
    for (int list = 0; list < lists_; ++list) {
      const PerLane<Found> found = search_list(shape, list);
      each_lane([&](int lane) {
        const Found own = found[lane];
        if (lane % 8 == 0) memory_.single[shape][lane / 8][list] = own.motion;
        if (own.cost >= choice[lane].cost) return;
        choice[lane] = Choice{MotionPair{list == 0 ? own.motion : unused, list == 0 ? unused : own.motion},
                              own.cost, own.residual};
      });
    }
    if (lists_ == 1) return choice;
    const PerLane<Choice> joint = search_both(shape);
    each_lane([&](int lane) {
      if (shape == whole && lane == 0) memory_.joint = joint[lane].motion;
      if (joint[lane].cost < choice[lane].cost) choice[lane] = joint[lane];
    });
    return choice;
  }

  /// The other partitions are taken to move as the whole macroblock does.
  CUVIO_WARP_CODE Motion predicted(int shape, int quadrant, int list, int reference) const {
    const int first = quadrant & shape;
    const auto inner = [&](int) { return memory_.single[whole][0][list]; };
    return predicted_motion(neighbours_of(memory_.around, list, shape, first, inner), reference, shape,
                            first);
  }

  CUVIO_WARP_CODE Motion whole_seed(int number, int list, int reference) const {
    if (number == 6) return motion_of(0, 0, reference);
    if (number == 7 && job_.pass > 0) {
      const Motion last = job_.guess[8 * place_.index + list];
      if (reference_of(last) == reference) return last;
    }
    if (number == 0 || number == 7) return predicted(whole, 0, list, reference);
    if (reference == 0) return hint(list, index_around(common_, place_, number - 1));
    const Motion nearest = memory_.by_reference[list][0];
    const int ratio = 64 * job_.references[list][reference].distance / job_.references[list][0].distance;
    return allowed_motion(common_, (x_of(nearest) * ratio + 32) >> 6, (y_of(nearest) * ratio + 32) >> 6,
                          reference);
  }

  CUVIO_WARP_CODE Motion partition_seed(int number, int shape, int quadrant, int list) const {
    const int first = quadrant & shape;
    if (number == 1) return predicted(shape, quadrant, list, 0);
    if (shape != quadrants && number >= 2)
      return memory_.single[quadrants][number == 2 ? first : first | (3 ^ shape)][list];
    // What the neighbours on the quadrant's own two sides do.
    if (number == 2) return hint(list, index_around(common_, place_, quadrant % 2 == 0 ? 1 : 3));
    if (number == 3) return hint(list, index_around(common_, place_, quadrant < 2 ? 2 : 4));
    if (number >= 4 && number - 4 < job_.counts[list]) return memory_.by_reference[list][number - 4];
    return memory_.single[whole][0][list];
  }

  CUVIO_WARP_CODE PerLane<Found> search_list(int shape, int list) {
    const auto predict = [&](int lane, Motion motion) {
      return predicted_luma(common_, job_, place_, lane, list, motion);
    };
    PerLane<Found> best{};
    const int references = shape == whole && job_.settles ? job_.counts[list] : 1;
    CUVIO_NO_UNROLL
    for (int reference = 0; reference < references; ++reference) {
      auto descent = start_descent(common_, target_, luma_, shape, predict);
      memory_.seeds.fill([&](int number, int quadrant) {
        return shape == whole ? whole_seed(number, list, reference)
                              : partition_seed(number, shape, quadrant, list);
      });
      PerLane<Motion> predictions = in_all_lanes(absent);
      memory_.seeds.each_distinct([&](const PerLane<Motion>& seed) {
        if (lanes_where(
                [&](int lane) { return reference_of(seed[lane]) != reference_of(predictions[lane]); }) != 0) {
          predictions =
              per_lane([&](int lane) { return predicted(shape, lane / 8, list, reference_of(seed[lane])); });
        }
        descent.consider(seed, predictions);
      });
      // A later pass starts from vectors that have been refined, as do the halves.
      int step = job_.pass == 0 ? parameters_.whole_step : 1;
      if (shape != whole) step = shape == quadrants ? parameters_.partition_step : 1;
      if (reference > 0) step = descent.best[0].cost < best[0].cost + best[0].cost / 4 ? 2 : 0;
      descent.descend(step, parameters_.search_rounds);
      best = per_lane([&](int lane) {
        return reference == 0 || descent.best[lane].cost < best[lane].cost ? descent.best[lane] : best[lane];
      });
      if (shape != whole) continue;
      once([&] {
        memory_.by_reference[list][reference] = descent.best[0].motion;
        if (job_.pass == 0 && reference == 0) job_.wholes[2 * place_.index + list] = descent.best[0].motion;
      });
    }
    return best;
  }

  CUVIO_WARP_CODE PerLane<Choice> search_both(int shape) {
    const auto bits_cost = [&](int lane, int list, Motion motion) {
      return cost_of_bits(
          target_, motion_bits(parameters_, motion, predicted(shape, lane / 8, list, reference_of(motion))));
    };
    PerLane<Choice> best = in_all_lanes(Choice{{unused, unused}, no_cost, 0});
    CUVIO_NO_UNROLL
    for (int seed = 0; seed < (job_.fades && shape == whole ? 3 : 2); ++seed) {
      const PerLane<MotionPair> motion = per_lane([&](int lane) {
        // In a fade neither list is any good alone, so the lookahead's vectors may be better.
        if (seed == 2) return MotionPair{foreseen(0, place_.index), foreseen(1, place_.index)};
        if (seed == 0)
          return MotionPair{memory_.single[shape][lane / 8][0], memory_.single[shape][lane / 8][1]};
        return shape == whole ? MotionPair{predicted(whole, 0, 0, 0), predicted(whole, 0, 1, 0)}
                              : memory_.joint;
      });
      const PerLane<int> residual =
          coding_costs(add_spectrum(predicted_luma(common_, job_, place_, motion), luma_), target_);
      const PerLane<int> sums = partition_sums(residual, shape);
      best = per_lane([&](int lane) {
        const int cost =
            sums[lane] + bits_cost(lane, 0, motion[lane].first) + bits_cost(lane, 1, motion[lane].second);
        return cost < best[lane].cost ? Choice{motion[lane], cost, residual[lane]} : best[lane];
      });
    }
    const int rounds = shape == whole ? parameters_.joint_rounds : parameters_.joint_rounds - 1;
    CUVIO_NO_UNROLL
    for (int turn = 0; turn < 2 * rounds; ++turn) refine_one_side(shape, turn % 2, best);
    return best;
  }

  /// Moves one list's vector while the other's prediction stays.
  CUVIO_WARP_CODE void refine_one_side(int shape, int list, PerLane<Choice>& best) {
    const auto row_from_list = [&](int lane, int side, Motion motion) {
      return moved_luma(common_, job_.references[side][reference_of(motion)].picture, place_, lane, motion);
    };
    const PerLane<Row> other =
        per_lane([&](int lane) { return row_from_list(lane, 1 - list, best[lane].motion.of(1 - list)); });
    const PerLane<int> share = per_lane([&](int lane) {
      const int second = second_share(job_, best[lane].motion.first, best[lane].motion.second);
      return list == 1 ? second : 64 - second;
    });
    auto descent = start_descent(common_, target_, luma_, shape, [&](int lane, Motion motion) {
      return blended(other[lane], row_from_list(lane, list, motion), share[lane]);
    });
    const PerLane<int> other_cost = per_lane([&](int lane) {
      const Motion motion = best[lane].motion.of(1 - list);
      return cost_of_bits(target_, motion_bits(parameters_, motion,
                                               predicted(shape, lane / 8, 1 - list, reference_of(motion))));
    });
    descent.best = per_lane([&](int lane) {
      const Motion motion = best[lane].motion.of(list);
      return Found{motion, predicted(shape, lane / 8, list, reference_of(motion)),
                   best[lane].cost - other_cost[lane], best[lane].residual};
    });
    descent.descend(1, parameters_.search_rounds);
    best = per_lane([&](int lane) {
      const Found found = descent.best[lane];
      const MotionPair old = best[lane].motion;
      return Choice{list == 0 ? MotionPair{found.motion, old.second} : MotionPair{old.first, found.motion},
                    found.cost + other_cost[lane], found.residual};
    });
  }

  const Common& common_;
  const Parameters& parameters_;
  const PictureJob& job_;
  SearchMemory& memory_;
  Place place_;
  Target target_;
  int lists_;
  Candidates& out_;
  Spectrum luma_;
  Spectrum chroma_;
  PerLane<MotionPair> best_;
  int least_;
};

/// A block for each macroblock.
CUVIO_WARP_CODE void search(const Common& common, const PictureJob& job, int block) {
  CUVIO_SHARED SearchMemory memory;
  Search(common, job, block, memory).run();
}

}  // namespace cuvio::detail::h264
