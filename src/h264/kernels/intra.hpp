#pragma once

// Codes the intra macroblocks. Each waits for those of its neighbours that are intra too.

#include "h264/kernels/intra_prediction.hpp"
#include "h264/kernels/residual.hpp"

namespace cuvio::detail::h264 {

struct IntraMemory {
  Workbench bench;
  Taps taps;
};

/// One way to code a macroblock's luma.
struct LumaCoding {
  Kind kind;
  int cost;
  Word coded;
  std::uint64_t modes;
  bool in_range;
};

/// The modes of the macroblocks on the left and above.
struct NeighbourModes {
  std::uint64_t left;
  std::uint64_t above;
};

CUVIO_WARP_CODE int mode_at(std::uint64_t modes, int block) {
  return static_cast<int>(modes >> 4 * block & 15);
}

/// Section 8.3.1.1. `own` holds the modes of the macroblock's earlier blocks.
CUVIO_WARP_CODE int likely_mode(const NeighbourModes& near, Sides sides, std::uint64_t own, int block) {
  const int x = block_x(block);
  const int y = block_y(block);
  if ((x == 0 && !sides.left) || (y == 0 && !sides.above)) return 2;
  return lesser(mode_at(x == 0 ? near.left : own, block_at((x + 3) % 4, y)),
                mode_at(y == 0 ? near.above : own, block_at(x, (y + 3) % 4)));
}

class IntraCoder {
 public:
  CUVIO_WARP_CODE IntraCoder(const Common& common, const PictureJob& job, const Place& place,
                             IntraMemory& memory)
      : common_(common),
        parameters_(common.parameters),
        tables_(*common.tables),
        job_(job),
        place_(place),
        bench_(memory.bench),
        taps_(memory.taps),
        sides_(sides_of(common, place)),
        target_(job.targets[place.index]),
        quantizer_(quantizer_for(common, job.type, target_, target_.qp, parameters_.intra_lambda)) {}

  CUVIO_WARP_CODE void run() {
    const Pixels source = load_pixels(common_, job_.source, place_);
    bench_.source.set(source);
    if (job_.qp >= frozen_qp) return store_grey();
    await_neighbours();
    load_border(common_, job_.picture, place_, bench_.picture);

    const LargeChoice large = choose_large<16>(target_, bench_.picture, source.luma, sides_);
    const LumaCoding luma = code_luma(large);
    const LargeChoice color = choose_large<8>(target_, bench_.picture, source.chroma, sides_);
    const Quantizer quantizer = chroma_quantizer(common_, job_.type, target_, parameters_.intra_lambda);
    bench_.picture.set_chroma(color.rows);
    const Word chroma = quantize_chroma(common_, bench_, quantizer).coded;
    const bool in_range = reconstruct_chroma(common_, bench_, chroma, quantizer.qp) && luma.in_range;
    const int chroma_mode = color.mode % 2 == 0 ? flat - color.mode : color.mode;
    store_macroblock(common_, job_, place_, bench_,
                     {luma.modes, luma.coded | chroma, luma.kind, 0, static_cast<std::uint8_t>(large.mode),
                      static_cast<std::uint8_t>(chroma_mode), luma.kind == Kind::intra_8x8, false,
                      static_cast<std::uint8_t>(target_.qp), 0},
                     in_range);
    announce(&job_.macroblocks[place_.index].finished, 1);
  }

 private:
  CUVIO_WARP_CODE void store_grey() {
    bench_.picture.set(
        {in_all_lanes(Row{repeated(128), repeated(128)}), in_all_lanes(Row{repeated(128), 0})});
    store_macroblock(
        common_, job_, place_, bench_,
        {dc_modes, 0, Kind::intra_16x16, 0, flat, 0, false, false, static_cast<std::uint8_t>(target_.qp), 0},
        true);
  }

  CUVIO_WARP_CODE void await_neighbours() {
    const Macroblock* const own = job_.macroblocks + place_.index;
    wait_until(&job_.progress->stalled, [&](int lane) {
      const bool exists = lane == 0   ? sides_.left
                          : lane == 1 ? sides_.left && sides_.above
                          : lane == 2 ? sides_.above
                                      : lane == 3 && sides_.above_right;
      return !exists || peek(&own[lane == 0 ? -1 : lane - 2 - common_.columns].finished) != 0;
    });
    near_ = {sides_.left ? read_fresh(&own[-1].modes) : 0,
             sides_.above ? read_fresh(&own[-common_.columns].modes) : 0};
  }

  /// Leaves the best in the workbench.
  CUVIO_WARP_CODE LumaCoding code_luma(const LargeChoice& large) {
    LumaCoding best = code_blocks<8>(no_cost);
    PerLane<Row> rows = bench_.picture.luma_rows();
    PerLane<LevelRow> levels = luma_levels(bench_);
    const bool may_split = parameters_.small_intra >= (job_.type == SliceType::i ? 1 : 2);
    if (may_split && best.cost > quantizer_.cost_of(parameters_.small_intra_bits)) {
      const LumaCoding small = code_blocks<4>(best.cost);
      if (small.cost < best.cost) {
        best = small;
        rows = bench_.picture.luma_rows();
        levels = luma_levels(bench_);
      }
    }
    if (best.cost < quantizer_.cost_of(parameters_.large_intra_bits)) {
      bench_.picture.set_luma(large.rows);
      const LumaCoding whole_block = code_whole(best.cost);
      if (whole_block.cost < best.cost) return whole_block;
    }
    bench_.picture.set_luma(rows);
    set_luma_levels(bench_, levels);
    return best;
  }

  /// Predicts a block in the workbench with a mode, and quantises it.
  template <int Size>
  CUVIO_WARP_CODE BlockResult try_mode(int block, int mode) {
    each_lane([&](int lane) {
      if (lane >= Size) return;
      const Row row = directional_row<Size>(tables_, taps_, mode, lane);
      std::uint8_t* const start = bench_.picture.at + Canvas::block(block) + lane * Canvas::pitch;
      write_at(start, row.low);
      if (Size == 8) write_at(start + 4, row.high);
    });
    transform_forward<Size>(tables_, bench_, {block, 1}, quantizer_.qp);
    const PerLane<BlockResult> results =
        quantize<Size / 4, 4 * Size>(bench_, quantizer_, Size == 8 ? luma_8x8 : luma_4x4, 16 * block, 1);
    return {from_lane(per_lane([&](int lane) { return results[lane].cost; }), 0), 0,
            (lanes_where([&](int lane) { return results[lane].coded; }) & 1) != 0};
  }

  /// Gives up once the cost passes `limit`.
  template <int Size>
  CUVIO_WARP_CODE LumaCoding code_blocks(int limit) {
    constexpr int span = Size * Size / 16;
    LumaCoding coding{Size == 8 ? Kind::intra_8x8 : Kind::intra_4x4,
                      quantizer_.cost_of(Size == 8 ? 0 : parameters_.intra_4x4_bits), 0, 0, true};
    CUVIO_NO_UNROLL
    for (int block = 0; block < 16; block += span) {
      const Sides sides = block_sides<Size>(sides_, block);
      const int likely = likely_mode(near_, sides_, coding.modes, block);
      fill_taps<Size>(bench_.picture, block, sides, taps_);
      PerLane<int> estimates =
          directional_costs<Size>(common_, target_, bench_.source, taps_, block, sides, likely);

      // The most promising modes are quantised in turn, and the best once more unless it came last.
      ModeChoice best{0, no_cost};
      BlockResult result{};
      const int trials = job_.type == SliceType::i ? parameters_.intra_trials : 1;
      CUVIO_NO_UNROLL
      for (int trial = 0, mode = -1; trial < trials || mode != best.mode; ++trial) {
        const Least next = least_of(estimates);
        if (trial < trials && next.value == no_cost) continue;
        mode = trial < trials ? next.lane : best.mode;
        estimates = per_lane([&](int lane) { return lane == mode ? no_cost : estimates[lane]; });
        result = try_mode<Size>(block, mode);
        const int cost =
            result.cost + quantizer_.cost_of(parameters_.likely_mode_bits +
                                             (mode == likely ? 0 : parameters_.unlikely_mode_bits));
        if (cost < best.cost) best = {mode, cost};
      }
      coding.cost += best.cost;
      coding.modes |= static_cast<std::uint64_t>(best.mode * (Size == 8 ? 0x1111 : 1)) << 4 * block;
      // The rest is taken to cost at least half as much a block as the other coding does.
      if (coding.cost + limit / 32 * (16 - block - span) >= limit) return {coding.kind, no_cost, 0, 0, false};
      if (!result.coded) continue;
      coding.coded |= ((1 << span) - 1) << block;
      coding.in_range &= transform_back<Size>(tables_, bench_, {block, 1}, quantizer_.qp);
    }
    return coding;
  }

  /// Codes the prediction in the workbench as Intra 16x16, and reconstructs it if it beats `limit`.
  CUVIO_WARP_CODE LumaCoding code_whole(int limit) {
    CUVIO_NO_UNROLL
    for (int first = 0; first < 16; first += 8)
      transform_forward<4>(tables_, bench_, {first, 8}, quantizer_.qp);
    separate_dc<16>(tables_, bench_, 0, 16, luma_dc_levels);
    const PerLane<BlockResult> dc = quantize<1, 16>(bench_, quantizer_, luma_dc, luma_dc_levels, 1);
    const PerLane<BlockResult> ac = quantize<8, 2>(bench_, quantizer_, luma_ac, 0, 16);
    const int with_ac = sum_over_lanes([&](int lane) { return lane % 2 == 0 ? ac[lane].cost : 0; });
    const int without = sum_over_lanes([&](int lane) { return lane % 2 == 0 ? ac[lane].uncoded_cost : 0; });
    LumaCoding coding{
        Kind::intra_16x16,
        lesser(with_ac, without) + from_lane(per_lane([&](int lane) { return dc[lane].cost; }), 0) +
            quantizer_.cost_of(parameters_.intra_16x16_bits),
        (lanes_where([&](int lane) { return dc[lane].coded; }) & 1) << luma_dc_block, dc_modes, true};
    if (coding.cost >= limit) return coding;
    if (with_ac < without) {
      coding.coded |= every_second(lanes_where([&](int lane) { return ac[lane].coded; }));
    } else {
      set_luma_levels(bench_, in_all_lanes(LevelRow{}));
    }
    restore_dc<16>(tables_, bench_, 0, 16, luma_dc_levels, quantizer_.qp);
    CUVIO_NO_UNROLL
    for (int first = 0; first < 16; first += 8)
      coding.in_range &= transform_back<4>(tables_, bench_, {first, 8}, quantizer_.qp, true);
    return coding;
  }

  const Common& common_;
  const Parameters& parameters_;
  const Tables& tables_;
  const PictureJob& job_;
  Place place_;
  Workbench& bench_;
  Taps& taps_;
  Sides sides_;
  Target target_;
  Quantizer quantizer_;
  NeighbourModes near_;
};

CUVIO_WARP_CODE bool is_intra(const PictureJob& job, int index) {
  const auto motion = read_at<MotionPair>(job.motion + 8 * index);
  return !is_used(motion.first) && !is_used(motion.second);
}

/// A block for each `intra_stretch` macroblocks of a row. It codes the runs of intra macroblocks that start
/// there.
CUVIO_WARP_CODE void code_intra(const Common& common, const PictureJob& job, int /*block*/) {
  CUVIO_SHARED IntraMemory memory;
  const int intra_stretch = common.parameters.intra_stretch;
  const int stretches = (common.columns + intra_stretch - 1) / intra_stretch;
  const int ticket = take_ticket(&job.progress->intra_ticket);
  const int row = ticket / stretches;
  const int first = ticket % stretches * intra_stretch;
  const Word intra = lanes_where([&](int lane) {
    const int column = first + lane - 1;
    return lane <= intra_stretch && column >= 0 && column < common.columns &&
           is_intra(job, row * common.columns + column);
  });
  CUVIO_NO_UNROLL
  for (Word starts = (intra & ~(intra << 1)) >> 1; starts != 0; starts &= starts - 1) {
    CUVIO_NO_UNROLL
    for (int column = first + lowest_one(starts); column < common.columns; ++column) {
      const Place place = place_at(common, column, row);
      if (!is_intra(job, place.index)) break;
      // One that was to be inter may have been sent raw.
      if (job.macroblocks[place.index].finished == 0) IntraCoder(common, job, place, memory).run();
    }
  }
}

}  // namespace cuvio::detail::h264
