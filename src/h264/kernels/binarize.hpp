#pragma once

// Turns macroblocks into bins, each with its context (sections 7.3.5 and 9.3.2 to 9.3.3.1). A context depends
// on the neighbours' decisions but not on the coder's state, so each lane takes a macroblock of its own.

#include "h264/kernels/describe.hpp"
#include "h264/kernels/intra.hpp"

namespace cuvio::detail::h264 {

// A bin is stored as 2 * context + value. Two more contexts stand for the other ways of coding one.
inline constexpr int bypass_context = standard::contexts;
inline constexpr int terminate_context = standard::contexts + 1;
inline constexpr int raw_byte = 0x8000;  ///< Marks a sample of an I_PCM macroblock.

/// With `Writes` it stores the bins, and else only counts them.
template <bool Writes>
class Binarizer {
 public:
  CUVIO_WARP_CODE Binarizer(const Common& common, const EntropyJob& job, int index, std::uint16_t* bins)
      : common_(common),
        job_(job),
        place_(place_of(common, index)),
        own_(job.macroblocks[index]),
        syntax_(job.syntax[index]),
        bins_(bins) {}

  /// Returns the number of bins.
  CUVIO_WARP_CODE int run() {
    if (job_.type != SliceType::i) {
      put((job_.type == SliceType::b ? 24 : 11) +
              count_neighbours([&](int other) { return !job_.syntax[other].skipped; }),
          syntax_.skipped);
    }
    if (!syntax_.skipped) put_layer();
    put(terminate_context, place_.index + 1 == common_.columns * common_.rows);
    return count_;
  }

 private:
  CUVIO_WARP_CODE void put_entry(int entry) {
    if (Writes) bins_[count_] = static_cast<std::uint16_t>(entry);
    ++count_;
  }

  CUVIO_WARP_CODE void put(int context, bool value) { put_entry(2 * context + value); }

  CUVIO_WARP_CODE void put_exp_golomb(int value, int order) {
    for (; value >= 1 << order; ++order) {
      put(bypass_context, true);
      value -= 1 << order;
    }
    put(bypass_context, false);
    while (order-- > 0) put(bypass_context, (value >> order & 1) != 0);
  }

  /// The first bin has the context `first`, the second `second`, and the others the one after that.
  CUVIO_WARP_CODE void put_unary(int value, int first, int second) {
    for (int at = 0; at <= value; ++at) put(at == 0 ? first : second + (at > 1), at < value);
  }

  /// The index of the left (0) or upper (1) neighbour; -1 outside the picture.
  CUVIO_WARP_CODE int neighbour(int side) const {
    if (side == 0) return place_.column > 0 ? place_.index - 1 : -1;
    return place_.row > 0 ? place_.index - common_.columns : -1;
  }

  template <class Test>
  CUVIO_WARP_CODE int count_neighbours(Test test, int upper_weight = 1) const {
    return (neighbour(0) >= 0 && test(neighbour(0)) ? 1 : 0) +
           (neighbour(1) >= 0 && test(neighbour(1)) ? upper_weight : 0);
  }

  /// The sum of `value` over the quadrants left of and above one, each given as a macroblock and its
  /// quadrant.
  template <class Value>
  CUVIO_WARP_CODE int sum_around(int quadrant, int upper_weight, Value value) const {
    const int left = quadrant % 2 == 1 ? place_.index : neighbour(0);
    const int above = quadrant >= 2 ? place_.index : neighbour(1);
    return (left < 0 ? 0 : value(left, quadrant ^ 1)) +
           (above < 0 ? 0 : upper_weight * value(above, quadrant ^ 2));
  }

  CUVIO_WARP_CODE void put_layer() {
    const bool inter = own_.kind == Kind::inter;
    if (inter) {
      put_inter_type();
      if (syntax_.direct != 15) put_motion();
    } else {
      put_intra_type();
      if (own_.kind == Kind::raw) return put_samples();
      put_intra_modes();
    }
    if (own_.kind != Kind::intra_16x16) put_pattern();
    if (inter && own_.pattern % 16 != 0) put_transform_size();
    if (!sends_qp(own_)) return;
    const bool follows_change = place_.index > 0 && job_.syntax[place_.index - 1].qp_delta != 0;
    put_unary(syntax_.qp_delta > 0 ? 2 * syntax_.qp_delta - 1 : -2 * syntax_.qp_delta, 60 + follows_change,
              62);
    put_residual();
  }

  /// The first bin of a B slice's mb_type, and for a type from 3 on the code of `length` bins that follows.
  CUVIO_WARP_CODE void put_b_type(bool direct, int code = 0, int length = 0) {
    put(27 + count_neighbours([&](int other) { return job_.syntax[other].direct != 15; }), !direct);
    if (direct) return;
    put(30, length > 1);
    for (int at = length - 1; at >= 0; --at)
      put(length > 1 && at == length - 1 ? 31 : 32, (code >> at & 1) != 0);
  }

  CUVIO_WARP_CODE void put_intra_type() {
    const bool blocks = own_.kind == Kind::intra_4x4 || own_.kind == Kind::intra_8x8;
    const bool key = job_.type == SliceType::i;
    const int base = key ? 5 : job_.type == SliceType::p ? 17 : 32;
    if (job_.type == SliceType::p) put(14, true);
    if (job_.type == SliceType::b) put_b_type(false, 13, 4);
    put(key ? 3 + count_neighbours(
                      [&](int other) { return job_.macroblocks[other].kind >= Kind::intra_16x16; })
            : base,
        !blocks);
    if (blocks) return;
    put(terminate_context, own_.kind == Kind::raw);
    if (own_.kind == Kind::raw) return;
    put(base + 1, own_.pattern % 16 != 0);
    put(base + 2, own_.pattern >= 16);
    if (own_.pattern >= 16) put(base + 2 + key, own_.pattern >= 32);
    put(base + 3 + key, own_.luma_mode >= 2);
    put(base + 3 + 2 * key, own_.luma_mode % 2 != 0);
  }

  CUVIO_WARP_CODE Motion motion_at(int index, int quadrant, int list) const {
    return job_.motion[8 * index + 2 * quadrant + list];
  }

  /// 0 for list 0, 1 for list 1, and 2 for both.
  CUVIO_WARP_CODE int direction_of(int quadrant) const {
    return is_used(motion_at(place_.index, quadrant, 1)) ? 1 + is_used(motion_at(place_.index, quadrant, 0))
                                                         : 0;
  }

  CUVIO_WARP_CODE void put_inter_type() {
    const int shape = syntax_.shape;
    if (job_.type == SliceType::p) {
      const bool halves = shape == stacked || shape == side_by_side;
      put(14, false);
      put(15, halves);
      put(16 + halves, shape >= stacked);
      for (int quadrant = 0; shape == quadrants && quadrant < 4; ++quadrant) put(21, true);
      return;
    }
    if (syntax_.direct == 15) return put_b_type(true);
    // Table 7-14, by the directions of the two halves.
    const int pair = 3 * direction_of(0) + direction_of(3);
    int type = 2 * static_cast<int>(0xa98735642 >> 4 * pair & 15) + (shape == side_by_side);
    if (shape == whole) type = 1 + direction_of(0);
    if (shape == quadrants) {
      put_b_type(false, 15, 4);
      for (int quadrant = 0; quadrant < 4; ++quadrant) put_b_sub_type(quadrant);
    } else if (type < 3) {
      put_b_type(false, type - 1, 1);
    } else {
      put_b_type(false, type < 11 ? type - 3 : type == 11 ? 14 : type + 4, type <= 11 ? 4 : 5);
    }
  }

  CUVIO_WARP_CODE void put_b_sub_type(int quadrant) {
    const bool direct = (syntax_.direct >> quadrant & 1) != 0;
    put(36, !direct);
    if (direct) return;
    const int direction = direction_of(quadrant);
    put(37, direction == 2);
    if (direction == 2) {
      put(38, false);
      put(39, false);
    }
    put(39, direction == 1);
  }

  /// The references of both lists, and then their vectors.
  CUVIO_WARP_CODE void put_motion() {
    CUVIO_NO_UNROLL
    for (int turn = 0; turn < 16; ++turn) {
      const int quadrant = turn % 4;
      const int list = turn / 4 % 2;
      if ((quadrant & syntax_.shape) != quadrant || (syntax_.direct >> quadrant & 1) != 0) continue;
      const Motion motion = motion_at(place_.index, quadrant, list);
      if (!is_used(motion)) continue;
      if (turn >= 8) {
        for (int axis = 0; axis < 2; ++axis) put_difference(quadrant, list, axis);
      } else if (job_.reference_counts[list] > 1) {
        put_unary(reference_of(motion),
                  54 + sum_around(quadrant, 2,
                                  [&](int index, int other) {
                                    return (job_.syntax[index].direct >> other & 1) == 0 &&
                                                   reference_of(motion_at(index, other, list)) > 0
                                               ? 1
                                               : 0;
                                  }),
                  58);
      }
    }
  }

  CUVIO_WARP_CODE void put_difference(int quadrant, int list, int axis) {
    const auto component = [&](int index, int other) {
      const Difference difference = job_.syntax[index].differences[other][list];
      return int{axis == 0 ? difference.x : difference.y};
    };
    const int around =
        sum_around(quadrant, 1, [&](int index, int other) { return magnitude(component(index, other)); });
    const int value = component(place_.index, quadrant);
    const int size = magnitude(value);
    const int base = 40 + 7 * axis;
    for (int at = 0; at <= lesser(size, 8); ++at)
      put(base + (at == 0 ? (around > 2) + (around > 32) : lesser(at + 2, 6)), at < size);
    if (size >= 9) put_exp_golomb(size - 9, 3);
    if (size > 0) put(bypass_context, value < 0);
  }

  CUVIO_WARP_CODE void put_transform_size() {
    put(399 + count_neighbours([&](int other) { return job_.macroblocks[other].large_transform; }),
        own_.large_transform);
  }

  CUVIO_WARP_CODE void put_intra_modes() {
    if (own_.kind != Kind::intra_16x16) {
      put_transform_size();
      const auto modes_of = [&](int other) { return other < 0 ? 0 : job_.macroblocks[other].modes; };
      const NeighbourModes near{modes_of(neighbour(0)), modes_of(neighbour(1))};
      for (int block = 0; block < 16; block += own_.large_transform ? 4 : 1) {
        const int likely = likely_mode(near, sides_of(common_, place_), own_.modes, block);
        const int mode = mode_at(own_.modes, block);
        put(68, mode == likely);
        for (int bit = 0; mode != likely && bit < 3; ++bit)
          put(69, ((mode - (mode > likely)) >> bit & 1) != 0);
      }
    }
    const int first =
        64 + count_neighbours([&](int other) { return job_.macroblocks[other].chroma_mode != 0; });
    for (int at = 0; at <= lesser<int>(own_.chroma_mode, 2); ++at)
      put(at == 0 ? first : 67, at < own_.chroma_mode);
  }

  CUVIO_WARP_CODE void put_samples() {
    for (int at = 0; at < 256; ++at) {
      put_entry(
          raw_byte +
          job_.source[offset_of(common_.luma, 16 * place_.column + at % 16, 16 * place_.row + at / 16)]);
    }
    for (int at = 0; at < 128; ++at) {
      put_entry(raw_byte + job_.source[offset_of(common_.chroma, 8 * place_.column + at % 8,
                                                 8 * place_.row + at / 8 % 8, at / 64)]);
    }
  }

  CUVIO_WARP_CODE void put_pattern() {
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      put(73 +
              sum_around(quadrant, 2,
                         [&](int index, int other) { return ~job_.macroblocks[index].pattern >> other & 1; }),
          (own_.pattern >> quadrant & 1) != 0);
    }
    for (int step = 1; step <= lesser(own_.pattern / 16 + 1, 2); ++step) {
      const auto reaches = [&](int index) { return job_.macroblocks[index].pattern / 16 >= step; };
      put(73 + 4 * step + count_neighbours(reaches, 2), reaches(place_.index));
    }
  }

  CUVIO_WARP_CODE void put_residual() {
    const Word outside = own_.kind == Kind::inter ? 0 : ~Word{0};
    const Word left = neighbour(0) < 0 ? outside : job_.macroblocks[neighbour(0)].coded;
    const Word above = neighbour(1) < 0 ? outside : job_.macroblocks[neighbour(1)].coded;
    const bool separate_dc = own_.kind == Kind::intra_16x16;

    // The blocks that are sent, in their order: luma DC, luma, chroma DC and chroma AC.
    Word turns =
        (separate_dc ? 1 : 0) | (own_.pattern >= 16 ? 3 << 17 : 0) | (own_.pattern >= 32 ? 255 << 19 : 0);
    for (int quadrant = 0; quadrant < 4; ++quadrant) {
      if ((own_.pattern >> quadrant & 1) != 0) turns |= (own_.large_transform ? 2 : 30) << 4 * quadrant;
    }
    for (; turns != 0; turns &= turns - 1) {
      const int turn = lowest_one(turns);
      const int block = turn == 0    ? luma_dc_block
                        : turn <= 16 ? turn - 1
                        : turn <= 18 ? chroma_dc_block + turn - 17
                                     : turn - 3;
      Category category = block == luma_dc_block ? luma_dc : chroma_dc;
      Word near = (left >> block & 1) + 2 * (above >> block & 1);
      if (block < first_chroma_block) {
        const int x = block_x(block);
        const int y = block_y(block);
        category = separate_dc ? luma_ac : own_.large_transform ? luma_8x8 : luma_4x4;
        near = ((x == 0 ? left : own_.coded) >> block_at((x + 3) % 4, y) & 1) +
               2 * ((y == 0 ? above : own_.coded) >> block_at(x, (y + 3) % 4) & 1);
      } else if (block < luma_dc_block) {
        category = chroma_ac;
        near = (((block & 1) == 0 ? left : own_.coded) >> (block ^ 1) & 1) +
               2 * (((block & 2) == 0 ? above : own_.coded) >> (block ^ 2) & 1);
      }
      const BlockContexts contexts = common_.tables->block_contexts[category];
      const bool coded = (own_.coded >> block & 1) != 0;
      if (category != luma_8x8) put(contexts.coded + static_cast<int>(near), coded);
      if (coded)
        put_levels(category, contexts,
                   category == chroma_dc ? chroma_dc_levels + 4 * (block - chroma_dc_block) : 16 * block);
    }
  }

  CUVIO_WARP_CODE void put_levels(Category category, BlockContexts contexts, int start) {
    const std::int16_t* levels = job_.levels[place_.index].at + start;
    int count = category == luma_8x8 ? 64 : category == chroma_dc ? 4 : 16;
    std::uint64_t present = 0;
    for (int at = 0; at < count; at += 4) {
      const auto four = read_at<Vector<std::int16_t, 4>>(levels + at);
      present |= static_cast<std::uint64_t>((four.at[0] != 0) | (four.at[1] != 0) << 1 |
                                            (four.at[2] != 0) << 2 | (four.at[3] != 0) << 3)
                 << at;
    }
    if (category == luma_ac || category == chroma_ac) {
      ++levels;
      --count;
      present >>= 1;
    }
    const auto highest = [](std::uint64_t bits) {
      return bits >> 32 != 0 ? 31 + bit_length(static_cast<Word>(bits >> 32))
                             : bit_length(static_cast<Word>(bits)) - 1;
    };
    const int last = highest(present);
    const int flagged = lesser(last + 1, count - 1);
    if (!Writes) {
      count_ += flagged + count_ones(static_cast<Word>(present)) +
                count_ones(static_cast<Word>(present >> 32)) - (last == count - 1);
    }
    for (int at = 0; Writes && at < flagged; ++at) {
      const bool significant = (present >> at & 1) != 0;
      put(contexts.significant + (category == luma_8x8 ? common_.tables->significant_8x8[at] : at),
          significant);
      if (significant)
        put(contexts.last + (category == luma_8x8 ? common_.tables->last_8x8[at] : at), at == last);
    }
    for (int ones = 0, larger = 0; present != 0; present ^= std::uint64_t{1} << highest(present)) {
      const int level = levels[highest(present)];
      const int size = magnitude(level);
      put(contexts.level + (larger > 0 ? 0 : lesser(4, 1 + ones)), size > 1);
      const int others = contexts.level + 5 + lesser(larger, category == chroma_dc ? 3 : 4);
      for (int at = 2; at <= lesser(size, 14); ++at) put(others, at < size);
      if (size >= 15) put_exp_golomb(size - 15, 0);
      put(bypass_context, level < 0);
      ones += size == 1;
      larger += size > 1;
    }
  }

  const Common& common_;
  const EntropyJob& job_;
  Place place_;
  Macroblock own_;
  const Syntax& syntax_;
  std::uint16_t* bins_;
  int count_ = 0;
};

/// A block for each 32 macroblocks.
CUVIO_WARP_CODE void count_bins(const Common& common, const EntropyJob& job, int block) {
  const int macroblocks = common.columns * common.rows;
  const int sum = sum_over_lanes([&](int lane) {
    const int index = block * warp_lanes + lane;
    return index < macroblocks ? job.counts[index] = Binarizer<false>(common, job, index, nullptr).run() : 0;
  });
  once([&] { job.counts[macroblocks + block] = sum; });
}

/// Whether a picture's bins leave the last chunk free.
CUVIO_WARP_CODE bool bins_fit(const EntropyJob& job, Word bins) { return bins + chunk_bins <= job.capacity; }

/// A block for each 32 macroblocks.
CUVIO_WARP_CODE void write_bins(const Common& common, const EntropyJob& job, int block) {
  const int macroblocks = common.columns * common.rows;
  const auto bins_before = [&](int end) {
    return sum_over_lanes([&](int lane) {
      Word sum = 0;
      for (int group = lane; group < end; group += warp_lanes) sum += job.counts[macroblocks + group];
      return sum;
    });
  };
  const Word total = bins_before((macroblocks + warp_lanes - 1) / warp_lanes);
  if (block == 0) {
    const int qp = slice_qp(common, job.row_states);
    once([&] { *job.report = {total, 0, qp, job.progress->stalled}; });
  }
  if (!bins_fit(job, total)) return;
  const int first = bins_before(block);
  const auto index_of = [&](int lane) { return block * warp_lanes + lane; };
  const PerLane<int> starts = sums_before<warp_lanes>(per_lane([&](int lane) {
    return index_of(lane) < macroblocks ? static_cast<int>(job.counts[index_of(lane)]) : 0;
  }));
  each_lane([&](int lane) {
    if (index_of(lane) < macroblocks)
      Binarizer<true>(common, job, index_of(lane), job.bins + first + starts[lane]).run();
  });
}

}  // namespace cuvio::detail::h264
