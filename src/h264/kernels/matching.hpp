#pragma once

// The lookahead's motion search between source pictures, from an eighth of the size to a half.

#include "h264/kernels/motion.hpp"
#include "h264/kernels/spectrum.hpp"

namespace cuvio::detail::h264 {

/// A full search. A block for each 8x8 pixels of the coarsest level; each lane tries a column of vectors.
CUVIO_WARP_CODE void sweep(const Common& common, const MatchJob& job, int block) {
  const PlaneLayout& layout = common.reduced[job.level];
  const int x = block % (layout.width / 8) * 8;
  const int y = block / (layout.width / 8) * 8;
  Row source[8];
  CUVIO_UNROLLED
  for (int line = 0; line < 8; ++line)
    source[line] = faded(kernels::load<Row>(job.picture + offset_of(layout, x, y + line)), job.weight);

  constexpr int together = 4;  // Vectors above one another share most of their rows.
  const int top = greater(y - job.range * 3 / 4, -4);
  const int bottom = lesser(y + job.range * 3 / 4, layout.height - 4);
  const PerLane<int> best = per_lane([&](int lane) {
    int least = no_cost;
    for (int dx = lane - job.range; dx < job.range; dx += warp_lanes) {
      if (x + dx < -4 || x + dx > layout.width - 4) continue;
      CUVIO_NO_UNROLL
      for (int first = top; first < bottom; first += together) {
        Word sums[together] = {};
        CUVIO_UNROLLED
        for (int line = 0; line < 7 + together; ++line) {
          const Row row = window_at(job.other, layout, x + dx, first + line).row();
          CUVIO_UNROLLED
          for (int which = 0; which < together; ++which) {
            if (line < which || line >= which + 8) continue;
            sums[which] = byte_differences(row.high, source[line - which].high,
                                           byte_differences(row.low, source[line - which].low, sums[which]));
          }
        }
        CUVIO_UNROLLED
        for (int which = 0; which < together; ++which) {
          const int dy = first + which - y;
          const int cost = static_cast<int>(sums[which]) + 2 * (magnitude(dx) + magnitude(dy));
          least = lesser(least, cost << 14 | (dy + 64) << 7 | (dx + 64));
        }
      }
    }
    return least;
  });
  const int least = warp_minimum(best);
  once([&] { job.vectors[block] = motion_of(8 * ((least & 127) - 64), 8 * ((least >> 7 & 127) - 64)); });
}

/// Four 8x8 blocks of a reduced plane, one in each 8 lanes.
struct ReducedBlocks {
  const PlaneLayout& layout;
  PerLane<int> index;  ///< Those beyond the plane repeat its last one.
  PerLane<int> x;      ///< Of the lane's row.
  PerLane<int> y;
  int first;
  int count;

  CUVIO_WARP_CODE ReducedBlocks(const PlaneLayout& plane, int block)
      : layout(plane), first(4 * block), count(plane.width / 8 * (plane.height / 8)) {
    index = per_lane([&](int lane) { return lesser(first + lane / 8, count - 1); });
    x = per_lane([&](int lane) { return index[lane] % (plane.width / 8) * 8; });
    y = per_lane([&](int lane) { return index[lane] / (plane.width / 8) * 8 + lane % 8; });
  }

  /// Whether the lane is the one that writes its block's result.
  CUVIO_WARP_CODE bool leads(int lane) const { return lane % 8 == 0 && first + lane / 8 < count; }

  CUVIO_WARP_CODE PerLane<Row> rows(const std::uint8_t* picture) const {
    return per_lane(
        [&](int lane) { return kernels::load<Row>(picture + offset_of(layout, x[lane], y[lane])); });
  }

  CUVIO_WARP_CODE Row moved(const std::uint8_t* picture, int lane, int dx, int dy) const {
    return bilinear_row(picture, layout, 8 * x[lane] + dx, 8 * y[lane] + dy);
  }
};

/// Refines the coarser level's vectors. A block for each four 8x8 blocks of the level.
CUVIO_WARP_CODE void follow(const Common& common, const MatchJob& job, int block) {
  const ReducedBlocks blocks(common.reduced[job.level], block);
  const PlaneLayout& coarser = common.reduced[job.level + 1];
  const PerLane<Row> rows = blocks.rows(job.picture);
  const Spectrum source = negated_spectrum(per_lane([&](int lane) { return faded(rows[lane], job.weight); }));
  struct Trial {
    int x;
    int y;
  };
  const auto inherited = [&](int lane, int dx, int dy) {
    const int column = clamped(blocks.x[lane] / 16 + dx, 0, coarser.width / 8 - 1);
    const int row = clamped(blocks.y[lane] / 16 + dy, 0, coarser.height / 8 - 1);
    const Motion motion = job.coarser[row * (coarser.width / 8) + column];
    return Trial{2 * x_of(motion), 2 * y_of(motion)};
  };
  const PerLane<Trial> parent = per_lane([&](int lane) { return inherited(lane, 0, 0); });
  PerLane<Trial> best = parent;
  PerLane<int> least = in_all_lanes(no_cost);
  const auto consider = [&](const PerLane<Trial>& trial, bool whole_pixels) {
    const PerLane<int> differences = block_differences(
        per_lane([&](int lane) {
          if (!whole_pixels) return blocks.moved(job.other, lane, trial[lane].x, trial[lane].y);
          return window_at(job.other, blocks.layout,
                           clamped(blocks.x[lane] + (trial[lane].x >> 3), -16, blocks.layout.width),
                           clamped(blocks.y[lane] + (trial[lane].y >> 3), -1, blocks.layout.height))
              .row();
        }),
        source);
    return lanes_where([&](int lane) {
             const int bits = difference_bits(common.parameters, (trial[lane].x - parent[lane].x) / 4,
                                              (trial[lane].y - parent[lane].y) / 4);
             const int cost = differences[lane] + (bits * common.parameters.lookahead_lambda >> 6);
             if (cost >= least[lane]) return false;
             least[lane] = cost;
             best[lane] = trial[lane];
             return true;
           }) != 0;
  };

  // The parent, its three neighbours that are nearest to the block, and rest.
  CUVIO_NO_UNROLL
  for (int seed = 0; seed < 5; ++seed) {
    const PerLane<Trial> trial = per_lane([&](int lane) {
      if (seed == 4) return Trial{0, 0};
      return inherited(lane, (seed & 1) * ((blocks.x[lane] & 8) / 4 - 1),
                       (seed >> 1) * ((blocks.y[lane] & 8) / 4 - 1));
    });
    const auto is_new = [&](int lane) {
      return trial[lane].x != parent[lane].x || trial[lane].y != parent[lane].y;
    };
    if (seed == 0 || lanes_where(is_new) != 0) consider(trial, true);
  }
  int rounds = 3;
  for (int step = 8; step >= (job.level == 0 ? common.parameters.match_step : 8);) {
    bool moved = false;
    PerLane<Trial> centre = best;
    CUVIO_NO_UNROLL
    for (int turn = 0; turn < 4; ++turn) {
      if (turn == 2) centre = best;
      const int offset = turn % 2 == 0 ? step : -step;
      moved |= consider(
          per_lane([&](int lane) {
            return Trial{centre[lane].x + (turn < 2 ? offset : 0), centre[lane].y + (turn < 2 ? 0 : offset)};
          }),
          step == 8);
    }
    if (!moved || --rounds <= 0) {
      step /= 2;
      rounds = 1;
    }
  }
  each_lane([&](int lane) {
    if (blocks.leads(lane)) job.vectors[blocks.index[lane]] = motion_of(best[lane].x, best[lane].y);
  });
}

}  // namespace cuvio::detail::h264
