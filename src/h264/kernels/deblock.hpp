#pragma once

// The deblocking filter (section 8.7), as a wavefront. A lane filters one of a macroblock's 32 lines.

#include "h264/kernels/canvas.hpp"

namespace cuvio::detail::h264 {

struct EdgeLimits {
  int alpha;
  int beta;
  Word clipping;  ///< A byte for each of strengths 1 to 3.
};

/// Filters across one edge. `p` runs away from it on one side, and `q` on the other.
CUVIO_WARP_CODE void filter_edge(int (&p)[4], int (&q)[4], int strength, EdgeLimits limits, bool luma) {
  const int gap = magnitude(p[0] - q[0]);
  if (strength == 0 || gap >= limits.alpha || magnitude(p[1] - p[0]) >= limits.beta ||
      magnitude(q[1] - q[0]) >= limits.beta)
    return;
  const bool smooth_p = luma && magnitude(p[2] - p[0]) < limits.beta;
  const bool smooth_q = luma && magnitude(q[2] - q[0]) < limits.beta;
  if (strength == 4) {
    const auto side = [&](int(&own)[4], int other0, int other1, bool smooth) {
      const int middle = own[1] + own[0] + other0;
      if (!smooth || gap >= (limits.alpha >> 2) + 2) {
        own[0] = (2 * own[1] + own[0] + other1 + 2) >> 2;
        return;
      }
      own[0] = (own[2] + 2 * middle + other1 + 4) >> 3;
      own[1] = (own[2] + middle + 2) >> 2;
      own[2] = (2 * own[3] + 3 * own[2] + middle + 4) >> 3;
    };
    const int p0 = p[0];
    const int p1 = p[1];
    side(p, q[0], q[1], smooth_p);
    side(q, p0, p1, smooth_q);
    return;
  }
  const int clip = pixel_of(limits.clipping, strength - 1);
  const int reach = luma ? clip + smooth_p + smooth_q : clip + 1;
  const int delta = clamped((4 * (q[0] - p[0]) + p[1] - q[1] + 4) >> 3, -reach, reach);
  const int mean = (p[0] + q[0] + 1) >> 1;
  if (smooth_p) p[1] += clamped((p[2] + mean - 2 * p[1]) >> 1, -clip, clip);
  if (smooth_q) q[1] += clamped((q[2] + mean - 2 * q[1]) >> 1, -clip, clip);
  p[0] = clipped(p[0] + delta);
  q[0] = clipped(q[0] - delta);
}

/// What the filter needs to know of a macroblock.
struct Edges {
  Word strengths[2];
  int qp;
  int left_qp;
  int above_qp;

  CUVIO_WARP_CODE Word filtered() const { return strengths[0] | strengths[1]; }
};

CUVIO_WARP_CODE Edges load_edges(const Common& common, const PictureJob& job, const Place& place) {
  const Syntax& own = job.syntax[place.index];
  return {{own.strengths[0], own.strengths[1]},
          own.filter_qp,
          job.syntax[index_near(common, place, -1, 0)].filter_qp,
          job.syntax[index_near(common, place, 0, -1)].filter_qp};
}

/// The limits of each QP, for luma and for chroma.
struct LimitTable {
  EdgeLimits by_qp[52];
  std::uint8_t chroma_qp[52];
};

/// `level` picks the edges that run from left to right.
CUVIO_WARP_CODE void filter_edges(const LimitTable& table, const Edges& edges, bool level, Canvas& canvas) {
  each_lane([&](int lane) {
    const bool luma = lane < 16;
    const auto own_qp = [&](int qp) { return luma ? qp : table.chroma_qp[qp]; };
    const EdgeLimits inner = table.by_qp[own_qp(edges.qp)];
    const EdgeLimits outer =
        table.by_qp[(own_qp(edges.qp) + own_qp(level ? edges.above_qp : edges.left_qp) + 1) >> 1];
    const int step = level ? Canvas::pitch : 1;
    std::uint8_t* const line = canvas.at + (luma ? Canvas::luma : Canvas::chroma(lane / 8 % 2)) +
                               line_in_plane(lane) * (level ? 1 : Canvas::pitch);
    CUVIO_UNROLLED
    for (int edge = 0; edge < 4; ++edge) {
      const int first_bit = 16 * level + 4 * edge;
      if ((edges.filtered() >> first_bit & 15) == 0 || (!luma && edge % 2 == 1)) continue;
      const int bit = first_bit + (luma ? lane / 4 : lane % 8 / 2);
      const int strength =
          static_cast<int>((edges.strengths[0] >> bit & 1) + 2 * (edges.strengths[1] >> bit & 1));
      std::uint8_t* const start = line + (luma ? 4 : 2) * edge * step;
      int p[4];
      int q[4];
      CUVIO_UNROLLED
      for (int at = 0; at < 4; ++at) {
        p[at] = start[(-1 - at) * step];
        q[at] = start[at * step];
      }
      filter_edge(p, q, edge == 0 ? strength + (strength == 3) : strength, edge == 0 ? outer : inner, luma);
      CUVIO_UNROLLED
      for (int at = 0; at < (edge == 0 ? 3 : 2); ++at) {
        start[(-1 - at) * step] = static_cast<std::uint8_t>(p[at]);
        start[at * step] = static_cast<std::uint8_t>(q[at]);
      }
    }
  });
}

/// One of a macroblock's lines. Chroma has one half only.
struct Lines {
  std::uint64_t own[2];
};

CUVIO_WARP_CODE RowPlace line_place(const Common& common, const Place& place, int lane, int half) {
  return row_place(common, place, plane_of_line(lane), lane < 16 ? 8 * half : 0, line_in_plane(lane));
}

/// The first 16 lanes have the four rows above a macroblock.
CUVIO_WARP_CODE RowPlace above_place(const Common& common, const Place& place, int lane) {
  return row_place(common, place, lane < 8 ? 0 : lane / 4 - 1, lane < 8 ? lane / 4 * 8 : 0, lane % 4 - 4);
}

/// The filter along one row of macroblocks. `deblocked` counts those that the row below may change, which is
/// so once the left edge of the next one has been filtered.
class RowFilter {
 public:
  CUVIO_WARP_CODE RowFilter(const Common& common, const PictureJob& job, const LimitTable& table,
                            Canvas& canvas)
      : common_(common), job_(job), table_(table), canvas_(canvas) {}

  CUVIO_WARP_CODE void run(int row) {
    Edges next = load_edges(common_, job_, place_at(common_, 0, row));
    PerLane<Lines> lines = load_lines(place_at(common_, 0, row));
    CUVIO_NO_UNROLL
    for (int column = 0; column < common_.columns; ++column) {
      const Place place = place_at(common_, column, row);
      const Edges edges = next;
      each_lane([&](int lane) {
        std::uint8_t* const line = canvas_.at + line_place(common_, place, lane, 0).in_canvas;
        if (column > 0) write_at(line - 8, read_at<std::uint64_t>(line + (lane < 16 ? 8 : 0)));
        write_at(line, lines[lane].own[0]);
        if (lane < 16) write_at(line + 8, lines[lane].own[1]);
      });
      const Place following = place_at(common_, lesser(column + 1, common_.columns - 1), row);
      next = load_edges(common_, job_, following);
      if (column + 1 < common_.columns) lines = load_lines(following);
      filter(place, edges);
    }
    announce(&job_.row_states[row].deblocked, common_.columns);
  }

 private:
  CUVIO_WARP_CODE PerLane<Lines> load_lines(const Place& place) const {
    return per_lane([&](int lane) {
      const auto half = [&](int which) {
        return read_fresh(job_.picture + line_place(common_, place, lane, which).in_picture);
      };
      return Lines{{half(0), half(1)}};
    });
  }

  CUVIO_WARP_CODE void store(const RowPlace& where) const {
    kernels::store(job_.picture + where.in_picture, read_at<Row>(canvas_.at + where.in_canvas));
  }

  CUVIO_WARP_CODE void filter(const Place& place, const Edges& edges) {
    if ((edges.filtered() & 0xffff) != 0) filter_edges(table_, edges, false, canvas_);
    if ((edges.filtered() & 15) != 0)
      each_lane([&](int lane) { store(left_row_place(common_, place, lane)); });
    announce(&job_.row_states[place.row].deblocked, place.column);

    const bool touches_above = (edges.filtered() >> 16 & 15) != 0;
    if (touches_above) {
      if (above_done_ <= place.column) {
        wait_until(&job_.progress->stalled, [&](int) {
          above_done_ = peek(&job_.row_states[place.row - 1].deblocked);
          return above_done_ > place.column;
        });
        above_done_ = from_lane(in_all_lanes(above_done_), 0);
      }
      each_lane([&](int lane) {
        const RowPlace above = above_place(common_, place, lane % 16);
        if (lane < 16) write_at(canvas_.at + above.in_canvas, read_fresh(job_.picture + above.in_picture));
      });
    }
    if (edges.filtered() >> 16 != 0) filter_edges(table_, edges, true, canvas_);
    if (edges.filtered() == 0) return;
    each_lane([&](int lane) {
      store(line_place(common_, place, lane, 0));
      if (lane < 16) store(line_place(common_, place, lane, 1));
      if (lane < 16 && touches_above) store(above_place(common_, place, lane));
    });
  }

  const Common& common_;
  const PictureJob& job_;
  const LimitTable& table_;
  Canvas& canvas_;
  int above_done_ = 0;
};

/// A block for each row.
CUVIO_WARP_CODE void deblock(const Common& common, const PictureJob& job, int /*block*/) {
  CUVIO_SHARED LimitTable table;
  CUVIO_SHARED Canvas canvas;
  const Tables& tables = *common.tables;
  each_lane([&](int lane) {
    for (int qp = lane; qp < 52; qp += warp_lanes) {
      const int index = clamped(qp + 2 * common.parameters.alpha_offset, 0, 51);
      table.by_qp[qp] = {tables.alpha[index],
                         tables.beta[clamped(qp + 2 * common.parameters.beta_offset, 0, 51)],
                         word_from([&](int at) { return tables.clipping[index][at % 3]; })};
      table.chroma_qp[qp] = tables.chroma_qp[clamped(qp + common.parameters.chroma_offset, 0, 51)];
    }
  });
  RowFilter(common, job, table, canvas).run(take_ticket(&job.progress->deblock_ticket));
}

}  // namespace cuvio::detail::h264
