#pragma once

// What inter and intra macroblocks share: the chroma residual, and putting the result away.

#include "h264/kernels/motion.hpp"
#include "h264/kernels/quantize.hpp"

namespace cuvio::detail::h264 {

inline constexpr std::uint64_t dc_modes =
    0x2222222222222222;  ///< What other macroblocks lend to mode prediction.

CUVIO_WARP_CODE int context_set(const Parameters& parameters, SliceType type) {
  return type == SliceType::i ? 0
                              : 1 + (type == SliceType::b ? parameters.b_cabac_set : parameters.cabac_set);
}

CUVIO_WARP_CODE int chroma_qp_of(const Common& common, int qp) {
  return common.tables->chroma_qp[clamped(qp + common.parameters.chroma_offset, 0, 51)];
}

/// `lambda` is in 256ths of the square of the target's step, which need not be that of `qp`.
CUVIO_WARP_CODE Quantizer quantizer_for(const Common& common, SliceType type, const Target& target, int qp,
                                        int lambda) {
  return {common.tables->costs[context_set(common.parameters, type)][target.qp], qp,
          clamped(times_power_of_2(lambda, (target.fine_qp - 256 * qp) / 3), 1, 1 << 13)};
}

CUVIO_WARP_CODE Quantizer chroma_quantizer(const Common& common, SliceType type, const Target& target,
                                           int lambda) {
  return quantizer_for(common, type, target, chroma_qp_of(common, target.qp),
                       lambda * common.parameters.chroma_lambda_share >> 8);
}

using LevelRow = Vector<std::int16_t, 8>;

CUVIO_WARP_CODE PerLane<LevelRow> luma_levels(const Workbench& bench) {
  return per_lane([&](int lane) { return read_at<LevelRow>(bench.levels.at + 8 * lane); });
}

CUVIO_WARP_CODE void set_luma_levels(Workbench& bench, const PerLane<LevelRow>& levels) {
  each_lane([&](int lane) { write_at(bench.levels.at + 8 * lane, levels[lane]); });
}

/// Bit i of the result is bit 2i of `lanes`.
CUVIO_WARP_CODE Word every_second(Word lanes) {
  return lanes_where([&](int lane) { return lane < 16 && (lanes >> 2 * lane & 1) != 0; });
}

/// Takes the first coefficient out of `Count` blocks a plane, and leaves their transform at `target`.
template <int Count>
CUVIO_WARP_CODE void separate_dc(const Tables& tables, Workbench& bench, int first_block, int blocks,
                                 int target) {
  const auto first_of = [&](int lane) {
    return 16 * (first_block + (Count == 16 ? block_at(lane % 4, lane / 4) : lane));
  };
  const PerLane<int> values = dc_transform<Count>(
      per_lane([&](int lane) { return lane < blocks ? bench.scaled[first_of(lane)] : 0; }));
  each_lane([&](int lane) {
    if (lane >= blocks) return;
    bench.scaled[first_of(lane)] = 0;
    bench.scaled[target + (Count == 16 ? tables.scaling_4x4[0][lane].scan : lane)] =
        values[lane] / (Count == 16 ? 4 : 2);
  });
}

/// The way back, from the levels at `source`: sections 8.5.10 and 8.5.11.
template <int Count>
CUVIO_WARP_CODE void restore_dc(const Tables& tables, Workbench& bench, int first_block, int blocks,
                                int source, int qp) {
  const PerLane<int> values = dc_transform<Count>(per_lane([&](int lane) {
    return lane < blocks
               ? int{bench.levels.at[source + (Count == 16 ? tables.scaling_4x4[0][lane].scan : lane)]}
               : 0;
  }));
  const int factor = tables.scaling_4x4[qp % 6][0].inverse << qp / 6;
  each_lane([&](int lane) {
    if (lane >= blocks) return;
    const int block = first_block + (Count == 16 ? block_at(lane % 4, lane / 4) : lane);
    bench.scaled[16 * block] = Count == 16 ? (values[lane] * factor + 2) >> 2 : values[lane] * factor >> 1;
  });
}

/// The levels of a macroblock's luma or chroma.
struct Coding {
  Word coded;  ///< As in Macroblock.
  int cost;
  int uncoded_cost;
};

CUVIO_WARP_CODE Coding quantize_chroma(const Common& common, Workbench& bench, const Quantizer& quantizer) {
  constexpr int first_level = 16 * first_chroma_block;
  transform_forward<4>(*common.tables, bench, {first_chroma_block, 8}, quantizer.qp);
  separate_dc<4>(*common.tables, bench, first_chroma_block, 8, chroma_dc_levels);
  const PerLane<BlockResult> dc = quantize<1, 4>(bench, quantizer, chroma_dc, chroma_dc_levels, 2);
  const PerLane<BlockResult> ac = quantize<4, 4>(bench, quantizer, chroma_ac, first_level, 8);
  const int dc_cost = sum_over_lanes([&](int lane) { return lane == 0 || lane == 4 ? dc[lane].cost : 0; });
  const int dc_uncoded =
      sum_over_lanes([&](int lane) { return lane == 0 || lane == 4 ? dc[lane].uncoded_cost : 0; });
  const int ac_cost = sum_over_lanes([&](int lane) { return lane % 4 == 0 ? ac[lane].cost : 0; });
  const int ac_uncoded = sum_over_lanes([&](int lane) { return lane % 4 == 0 ? ac[lane].uncoded_cost : 0; });
  const Word dc_lanes = lanes_where([&](int lane) { return dc[lane].coded; });
  const Word dc_coded = ((dc_lanes & 1) | (dc_lanes >> 3 & 2)) << chroma_dc_block;
  const Word ac_coded = every_second(every_second(lanes_where([&](int lane) { return ac[lane].coded; })))
                        << first_chroma_block;

  // The pattern says whether there is nothing, DC alone, or both.
  const int step = quantizer.cost_of(common.parameters.chroma_pattern_bits);
  Coding best{0, dc_uncoded + ac_uncoded, dc_uncoded + ac_uncoded};
  if (dc_cost + ac_uncoded + step < best.cost)
    best = {dc_coded, dc_cost + ac_uncoded + step, best.uncoded_cost};
  if (dc_cost + ac_cost + 2 * step < best.cost)
    best = {dc_coded | ac_coded, dc_cost + ac_cost + 2 * step, best.uncoded_cost};
  each_lane([&](int lane) {
    if ((best.coded & ac_coded) == 0) write_at(bench.levels.at + first_level + 4 * lane, std::uint64_t{0});
    if (best.coded == 0 && lane < 8) bench.levels.at[chroma_dc_levels + lane] = 0;
  });
  return best;
}

/// False if a value leaves the standard's range.
CUVIO_WARP_CODE bool reconstruct_chroma(const Common& common, Workbench& bench, Word coded, int qp) {
  if (coded == 0) return true;
  restore_dc<4>(*common.tables, bench, first_chroma_block, 8, chroma_dc_levels, qp);
  return transform_back<4>(*common.tables, bench, {first_chroma_block, 8}, qp, true);
}

/// A generous estimate of the bits of the coded blocks.
CUVIO_WARP_CODE int residual_bits(const Workbench& bench, Word coded) {
  return sum_over_lanes([&](int lane) {
    int bits = 0;
    for (int at = lane; at < macroblock_levels; at += warp_lanes) {
      const int block = at < chroma_dc_levels ? at / 16 : chroma_dc_block + at / 4 % 2;
      if ((coded >> block & 1) != 0) bits += 2 * bit_length(magnitude(bench.levels.at[at])) + 2;
    }
    return bits;
  });
}

CUVIO_WARP_CODE int pattern_of(Kind kind, Word coded) {
  const auto any = [&](Word blocks) { return (coded & blocks) != 0 ? 1 : 0; };
  const int luma = kind == Kind::intra_16x16 ? 15 * any(0xffff)
                                             : any(0xf) + 2 * any(0xf0) + 4 * any(0xf00) + 8 * any(0xf000);
  return luma + (any(0xff << first_chroma_block) != 0 ? 32 : 16 * any(3 << chroma_dc_block));
}

/// Stores the levels, the pixels and the description. A macroblock that would break a limit of the standard
/// is sent as raw samples. Its `finished` flag is left to the caller.
CUVIO_WARP_CODE void store_macroblock(const Common& common, const PictureJob& job, const Place& place,
                                      const Workbench& bench, Macroblock macroblock, bool in_range) {
  constexpr int most_bits = 2700;  // The limit is 3,200, with the motion and at any state of the contexts.
  const bool raw =
      !in_range || (count_ones(macroblock.coded) > 8 && residual_bits(bench, macroblock.coded) > most_bits);
  macroblock.pattern = static_cast<std::uint8_t>(pattern_of(macroblock.kind, macroblock.coded));
  if (raw) macroblock = {dc_modes, ~Word{0}, Kind::raw, 47, 0, 0, false, false, 0, 0};
  store_pixels(common, job.picture, place, (raw ? bench.source : bench.picture).pixels());
  each_lane([&](int lane) {
    if (raw && lane < 8) job.motion[8 * place.index + lane] = unused;
    for (int at = 8 * lane; macroblock.coded != 0 && at < macroblock_levels; at += 8 * warp_lanes) {
      write_at(job.levels[place.index].at + at, read_at<LevelRow>(bench.levels.at + at));
    }
    if (lane != 0) return;
    std::memcpy(static_cast<void*>(job.macroblocks + place.index), &macroblock,
                offsetof(Macroblock, finished));
    if (!raw && (macroblock.coded != 0 || macroblock.kind == Kind::intra_16x16)) {
      raise_atomically(&job.row_states[place.row].last_sent, 64 * (place.column + 1) + macroblock.qp);
    }
  });
}

}  // namespace cuvio::detail::h264
