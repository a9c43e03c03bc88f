#pragma once

// Motion vectors, and how the standard predicts them from their neighbours (section 8.4.1).

#include "h264/kernels/pixels.hpp"

namespace cuvio::detail::h264 {

// A Motion holds x and y in 14 bits each, and above them the reference index plus 2. So 0 is no motion at
// all, and a warp can wait for another's by reading the word itself.
inline constexpr Motion absent = 0;
inline constexpr Motion unused = 1 << 28;  ///< The block is intra, or predicts from the other list only.

CUVIO_WARP_CODE Motion motion_of(int x, int y, int reference = 0) {
  return static_cast<Word>(x & 0x3fff) | static_cast<Word>(y & 0x3fff) << 14 |
         static_cast<Word>(reference + 2) << 28;
}

CUVIO_WARP_CODE int x_of(Motion motion) { return static_cast<int>(motion << 18) >> 18; }
CUVIO_WARP_CODE int y_of(Motion motion) { return static_cast<int>(motion << 4) >> 18; }
CUVIO_WARP_CODE int reference_of(Motion motion) { return static_cast<int>(motion >> 28) - 2; }
CUVIO_WARP_CODE bool is_used(Motion motion) { return motion >= 2 << 28; }

CUVIO_WARP_CODE Motion with_reference(Motion motion, int reference) {
  return (motion & 0x0fffffff) | static_cast<Word>(reference + 2) << 28;
}

/// The nearest motion that the stream's level allows.
CUVIO_WARP_CODE Motion allowed_motion(const Common& common, int x, int y, int reference) {
  return motion_of(clamped(x, -8192, 8191), clamped(y, -common.vertical_range, common.vertical_range - 1),
                   reference);
}

/// In eighths of a bit.
CUVIO_WARP_CODE int difference_bits(const Parameters& parameters, int x, int y) {
  // A float's bits are close to its logarithm.
  const int logarithms =
      static_cast<int>((float_bits(magnitude(x) + 1) >> 19) + (float_bits(magnitude(y) + 1) >> 19)) -
      2 * (127 << 4);
  return logarithms + ((x != 0) + (y != 0)) * parameters.nonzero_bits;
}

CUVIO_WARP_CODE int motion_bits(const Parameters& parameters, Motion motion, Motion predicted) {
  return parameters.vector_bits + reference_of(motion) * parameters.reference_bits +
         difference_bits(parameters, x_of(motion) - x_of(predicted), y_of(motion) - y_of(predicted));
}

CUVIO_WARP_CODE int shape_bits(const Parameters& parameters, SliceType type, int shape) {
  const bool b = type == SliceType::b;
  if (shape == whole) return b ? parameters.b_shape_bits : parameters.p_shape_bits;
  if (shape == quadrants) return b ? parameters.b_quadrants_bits : parameters.p_quadrants_bits;
  return b ? parameters.b_halves_bits : parameters.p_halves_bits;
}

/// The motion of the quadrants around a macroblock, for each list: four above it from the left corner to the
/// right one, and then two on its left.
struct Surroundings {
  static constexpr int count = 6;
  Motion at[count][2];
};

/// Where entry `lane` of the surroundings is in a picture's motion; -1 if it is outside.
CUVIO_WARP_CODE int surrounding_index(const Common& common, const Place& place, int lane) {
  const int entry = lane / 2;
  const int column = place.column + (entry == 3 ? 1 : entry == 1 || entry == 2 ? 0 : -1);
  const int row = place.row - (entry < 4 ? 1 : 0);
  const int quadrant = entry == 4 ? 1 : entry == 1 || entry == 3 ? 2 : 3;
  if (entry >= Surroundings::count || column < 0 || column >= common.columns || row < 0) return -1;
  return (row * common.columns + column) * 8 + 2 * quadrant + lane % 2;
}

CUVIO_WARP_CODE void load_surroundings(const Common& common, const Motion* field, const Place& place,
                                       Surroundings& around) {
  each_lane([&](int lane) {
    const int index = surrounding_index(common, place, lane);
    if (lane < 2 * Surroundings::count) around.at[lane / 2][lane % 2] = index < 0 ? absent : field[index];
  });
}

struct Neighbours {
  Motion left;
  Motion above;
  Motion diagonal;
};

/// Those of the partition that starts at `quadrant`. `inner` gives the motion of the macroblock's own
/// quadrants.
template <class Inner>
CUVIO_WARP_CODE Neighbours neighbours_of(const Surroundings& around, int list, int shape, int quadrant,
                                         Inner inner) {
  const int x = quadrant & 1;
  const Motion left = x == 0 ? around.at[4 + quadrant / 2][list] : inner(quadrant - 1);
  const bool narrow = (shape & 1) != 0;
  if (quadrant < 2) {
    const Motion right = around.at[narrow ? x + 2 : 3][list];
    return {left, around.at[x + 1][list], right != absent ? right : around.at[x][list]};
  }
  return {left, inner(x), x == 1 ? inner(0) : narrow ? inner(1) : around.at[4][list]};
}

CUVIO_WARP_CODE int median(int a, int b, int c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }

CUVIO_WARP_CODE Motion predicted_motion(const Neighbours& near, int reference, int shape = whole,
                                        int quadrant = 0) {
  const bool left = reference_of(near.left) == reference;
  const bool above = reference_of(near.above) == reference;
  const bool diagonal = reference_of(near.diagonal) == reference;
  Motion chosen = motion_of(median(x_of(near.left), x_of(near.above), x_of(near.diagonal)),
                            median(y_of(near.left), y_of(near.above), y_of(near.diagonal)));
  if (left + above + diagonal == 1) chosen = left ? near.left : above ? near.above : near.diagonal;
  if (near.above == absent && near.diagonal == absent) chosen = near.left;
  if (shape == stacked && (quadrant == 0 ? above : left)) chosen = quadrant == 0 ? near.above : near.left;
  if (shape == side_by_side && (quadrant == 0 ? left : diagonal))
    chosen = quadrant == 0 ? near.left : near.diagonal;
  return with_reference(chosen, reference);
}

CUVIO_WARP_CODE Neighbours whole_neighbours(const Surroundings& around, int list) {
  return neighbours_of(around, list, whole, 0, [](int) { return absent; });
}

/// A quadrant's motion in both lists.
struct alignas(8) MotionPair {
  Motion first;
  Motion second;

  CUVIO_WARP_CODE Motion of(int list) const { return list == 0 ? first : second; }
};

/// Whether the same quadrant of the first picture of list 1 stands still.
CUVIO_WARP_CODE bool stands_still(const PictureJob& job, const Place& place, int quadrant) {
  if (job.type != SliceType::b) return false;
  const auto pair = read_at<MotionPair>(job.colocated + 8 * place.index + 2 * quadrant);
  const Motion motion = is_used(pair.first) ? pair.first : pair.second;
  return reference_of(motion) == 0 && magnitude(x_of(motion)) <= 1 && magnitude(y_of(motion)) <= 1;
}

/// The motion that a skipped macroblock has in a quadrant: P_Skip's, or that of spatial direct prediction.
CUVIO_WARP_CODE MotionPair inherited_motion(SliceType type, const Surroundings& around, bool still) {
  const Motion rest = motion_of(0, 0);
  if (type == SliceType::p) {
    const Neighbours near = whole_neighbours(around, 0);
    const bool rests = near.left == absent || near.above == absent || near.left == rest || near.above == rest;
    return {rests ? rest : predicted_motion(near, 0), unused};
  }
  const auto direct = [&](int list) {
    const Neighbours near = whole_neighbours(around, list);
    // Without a sign, a negative index is the largest.
    const auto index = [](Motion motion) { return static_cast<Word>(reference_of(motion)); };
    const int reference =
        static_cast<int>(lesser(index(near.left), lesser(index(near.above), index(near.diagonal))));
    if (reference < 0) return unused;
    return reference == 0 && still ? rest : predicted_motion(near, reference);
  };
  const MotionPair pair{direct(0), direct(1)};
  return pair.first == unused && pair.second == unused ? MotionPair{rest, rest} : pair;
}

/// The prediction of the partition that holds a quadrant, in a macroblock with the motion `own`.
CUVIO_WARP_CODE Motion predicted_within(const Surroundings& around, const Motion (&own)[4][2], int shape,
                                        int quadrant, int list) {
  const int first = quadrant & shape;
  return predicted_motion(
      neighbours_of(around, list, shape, first, [&](int other) { return own[other][list]; }),
      reference_of(own[first][list]), shape, first);
}

}  // namespace cuvio::detail::h264
