#pragma once

// Derives from the final decisions what depends on a macroblock's neighbours: the cheapest syntax for its
// motion, the QP that it inherits, and how strongly its edges are filtered.

#include "h264/kernels/canvas.hpp"
#include "h264/kernels/importance.hpp"

namespace cuvio::detail::h264 {

CUVIO_WARP_CODE bool sends_qp(const Macroblock& macroblock) {
  return macroblock.kind == Kind::intra_16x16 || (macroblock.kind != Kind::raw && macroblock.pattern != 0);
}

/// The QP of the last macroblock before this one that sends one.
CUVIO_WARP_CODE int previous_qp(const Common& common, const PictureJob& job, const Place& place) {
  if (job.uniform) return job.targets[place.index].qp;
  const auto first_in = [](const PerLane<int>& qps) {
    const Word found = lanes_where([&](int lane) { return qps[lane] >= 0; });
    return found == 0 ? -1 : from_lane(qps, lowest_one(found));
  };
  for (int end = job.row_states[place.row].last_sent == 0 ? 0 : place.column; end > 0; end -= warp_lanes) {
    const int qp = first_in(per_lane([&](int lane) {
      if (lane >= end) return -1;
      const Macroblock& other = job.macroblocks[place.index - place.column + end - 1 - lane];
      return sends_qp(other) ? int{other.qp} : -1;
    }));
    if (qp >= 0) return qp;
  }
  for (int end = place.row; end > 0; end -= warp_lanes) {
    const int qp = first_in(per_lane([&](int lane) {
      const int sent = lane < end ? job.row_states[end - 1 - lane].last_sent : 0;
      return sent == 0 ? -1 : sent % 64;
    }));
    if (qp >= 0) return qp;
  }
  return slice_qp(common, job.row_states);
}

CUVIO_WARP_CODE bool moves_apart(Motion a, Motion b) {
  return reference_of(a) != reference_of(b) || magnitude(x_of(a) - x_of(b)) >= 4 ||
         magnitude(y_of(a) - y_of(b)) >= 4;
}

/// Section 8.7.2.1, for lane 16 * (0 for upright edges, 1 for level ones) + 4 * edge + part. Strength 4 is
/// given as 3 on edge 0. No picture is in both lists, so the lists can be compared one by one.
CUVIO_WARP_CODE int edge_strength(const Common& common, const PictureJob& job, const Place& place, int lane) {
  const bool level = lane >= 16;
  const int edge = lane / 4 % 4;
  const Macroblock& own = job.macroblocks[place.index];
  if (edge == 0 ? (level ? place.row : place.column) == 0 : edge % 2 == 1 && own.large_transform) return 0;
  const int index = edge > 0 ? place.index : place.index - (level ? common.columns : 1);
  const Macroblock& other = job.macroblocks[index];
  if (own.kind != Kind::inter || other.kind != Kind::inter) return 3;
  const int after = level ? block_at(lane % 4, edge) : block_at(edge, lane % 4);
  const int before = level ? block_at(lane % 4, (edge + 3) % 4) : block_at((edge + 3) % 4, lane % 4);
  if (((own.coded >> after | other.coded >> before) & 1) != 0) return 2;
  const auto a = read_at<MotionPair>(job.motion + 8 * place.index + after / 4 * 2);
  const auto b = read_at<MotionPair>(job.motion + 8 * index + before / 4 * 2);
  return moves_apart(a.first, b.first) || moves_apart(a.second, b.second) ? 1 : 0;
}

struct MotionMemory {
  Surroundings around;
  Motion own[4][2];
};

CUVIO_WARP_CODE void describe_motion(const Common& common, const PictureJob& job, const Place& place,
                                     Syntax& syntax) {
  CUVIO_SHARED MotionMemory memory;
  load_surroundings(common, job.motion, place, memory.around);
  each_lane([&](int lane) {
    if (lane < 8) memory.own[lane / 2][lane % 2] = job.motion[8 * place.index + lane];
  });
  const Word inherited =
      lanes_where([&](int lane) {
        const MotionPair pair = inherited_motion(job.type, memory.around, stands_still(job, place, lane % 4));
        return pair.first == memory.own[lane % 4][0] && pair.second == memory.own[lane % 4][1];
      }) &
      15;
  const bool skipped = inherited == 15 && job.macroblocks[place.index].pattern == 0;
  const Word direct = job.type == SliceType::b || skipped ? inherited : 0;
  int shape = whole;
  PerLane<Difference> differences = in_all_lanes(Difference{});
  if (direct != 15) {
    // Lane 8s + 2q + l looks at list l of quadrant q in shape s.
    const PerLane<int> bits = group_sums<8>(per_lane([&](int lane) {
      const int own_shape = lane / 8;
      const int quadrant = lane / 2 % 4;
      const Motion motion = memory.own[quadrant][lane % 2];
      if (motion != memory.own[quadrant & own_shape][lane % 2]) return no_cost / 8;
      if (!is_used(motion) || (own_shape == quadrants && (direct >> quadrant & 1) != 0)) return 0;
      const Motion predicted = predicted_within(memory.around, memory.own, own_shape, quadrant, lane % 2);
      differences[lane] = {static_cast<std::int16_t>(x_of(motion) - x_of(predicted)),
                           static_cast<std::int16_t>(y_of(motion) - y_of(predicted))};
      return (quadrant & own_shape) == quadrant ? motion_bits(common.parameters, motion, predicted) : 0;
    }));
    shape = least_of(per_lane([&](int lane) {
              return bits[lane] + shape_bits(common.parameters, job.type, lane / 8);
            })).lane /
            8;
  }
  each_lane([&](int lane) {
    if (lane / 8 == shape) syntax.differences[lane / 2 % 4][lane % 2] = differences[lane];
    if (lane != 0) return;
    syntax.shape = static_cast<std::uint8_t>(shape);
    syntax.direct = static_cast<std::uint8_t>(direct == 15 || shape == quadrants ? direct : 0);
    syntax.skipped = skipped;
  });
}

/// A block for each macroblock.
CUVIO_WARP_CODE void describe(const Common& common, const PictureJob& job, int block) {
  const Place place = place_of(common, block);
  const Macroblock& macroblock = job.macroblocks[block];
  const PerLane<int> strengths = per_lane([&](int lane) { return edge_strength(common, job, place, lane); });
  Syntax syntax{};
  syntax.strengths[0] = lanes_where([&](int lane) { return (strengths[lane] & 1) != 0; });
  syntax.strengths[1] = lanes_where([&](int lane) { return (strengths[lane] & 2) != 0; });
  const int previous = previous_qp(common, job, place);
  const int qp = sends_qp(macroblock) ? macroblock.qp : previous;
  syntax.filter_qp = static_cast<std::uint8_t>(macroblock.kind == Kind::raw ? 0 : qp);
  syntax.qp_delta = static_cast<std::int8_t>((qp - previous + 78) % 52 - 26);
  once([&] { job.syntax[block] = syntax; });
  if (macroblock.kind == Kind::inter) describe_motion(common, job, place, job.syntax[block]);
}

}  // namespace cuvio::detail::h264
