#pragma once

// What the host tells the kernels, and what they keep in memory between stages.

#include <cstdint>

#include "h264/parameters.hpp"
#include "h264/tables.hpp"

namespace cuvio::detail::h264 {

// A plane is stored in upright strips of 8 pixels, so that the rows of a block lie side by side and a warp
// reads them from few cache lines. A margin around it repeats its edges.
inline constexpr int margin_x = 32;
inline constexpr int margin_y = 16;
inline constexpr int tile_size = 32;  ///< The square of a plane that one warp fills.

struct PlaneLayout {
  int origin;  ///< The offset of pixel (0, 0) in the picture.
  int strip;   ///< Bytes from one strip to the next.
  int width;
  int height;
  int bytes;
  int tile_columns;
  int tiles;
};

inline constexpr int reductions = 3;

/// A picture holds Cb, Cr and luma. A source picture goes on with luma at 1/2, 1/4 and 1/8 of the size; a
/// reference with luma half a pixel to the right, below, and both.
struct Common {
  int columns;  ///< In macroblocks.
  int rows;
  PlaneLayout chroma;
  PlaneLayout luma;
  PlaneLayout reduced[reductions];
  int vertical_range;  ///< The level's limit on vectors, in quarter pixels.
  const Tables* tables;
  Parameters parameters;
};

/// A vector in quarter pixels with its reference index, in one word: see kernels/motion.hpp.
using Motion = std::uint32_t;

/// An explicit weight in 64ths, and an offset.
struct Weight {
  std::int8_t scale = 64;
  std::int8_t offset = 0;
};

struct ImportJob {
  const std::uint8_t* luma;  ///< An NV12 frame.
  const std::uint8_t* chroma;
  std::int64_t luma_pitch;
  std::int64_t chroma_pitch;
  int width;
  int height;
  std::uint8_t* picture;
};

struct ReduceJob {
  std::uint8_t* picture;
  int level;
};

struct InterpolateJob {
  const std::uint8_t* source;  ///< May be the reference itself.
  std::uint8_t* reference;
};

/// What the lookahead knows of a source macroblock.
struct alignas(16) Survey {
  int intra_cost;
  int own_importance;    ///< In 256ths: high where errors show.
  int inner_importance;  ///< What B pictures inherit from it.
  int chain_importance;  ///< What later anchors do.
};

struct PictureSums {
  unsigned long long intra_cost;
  unsigned long long samples[3];
  unsigned long long luma_squares;
};

struct SurveyJob {
  const std::uint8_t* picture;
  Survey* surveys;
  PictureSums* sums;
};

/// Finds the motion of one level's 8x8 blocks, in eighths of its pixels.
struct MatchJob {
  const std::uint8_t* picture;
  const std::uint8_t* other;
  const Motion* coarser;
  Motion* vectors;
  int level;
  int range;      ///< Of the full search at the coarsest level, a multiple of 16.
  Weight weight;  ///< Gives the picture the other one's brightness.
};

struct Estimate {
  std::uint16_t cost;
  std::uint16_t lists;  ///< A bit for each that it uses.
};

struct EstimateJob {
  const std::uint8_t* picture;
  const Survey* surveys;
  const std::uint8_t* others[2];  ///< The second is null for a P picture.
  const Motion* vectors[2];
  Estimate* estimates;
  unsigned long long* sum;
  int second_share;  ///< In 64ths.
  Weight weight;
};

struct PropagateJob {
  Survey* surveys;
  const Estimate* estimates;
  const Motion* vectors[2];
  Survey* others[2];  ///< Null for one that has no use for it.
  int second_share;
  int step;            ///< A typical quantiser step, in sixteenths.
  int gain;            ///< Of errors by weighted prediction, in sixteenths.
  int unseen_anchors;  ///< How many like this picture are taken to follow it.
  bool along_chain;
};

inline constexpr int most_filter_pictures = 12;

struct FilterJob {
  const std::uint8_t* picture;
  std::uint8_t* filtered;
  const std::uint8_t* others[most_filter_pictures];  ///< Laid out as references.
  const Motion* vectors[most_filter_pictures];
  Weight weights[most_filter_pictures][3];  ///< They give each plane the picture's brightness.
  int count;
  int qp;  ///< In 256ths.
};

/// A picture at this QP, in 256ths, is as small as can be: all skipped, or flat grey.
inline constexpr int frozen_qp = 102 * 256;

/// What a macroblock aims for. Errors are counted in sixteenths of a squared pixel value.
struct alignas(16) Target {
  int lambda;  ///< The error that one bit is worth.
  int coded_base;
  int coded_slope;
  std::int16_t fine_qp;  ///< In 256ths. It may lie beyond 51, where only the weight of bits still grows.
  std::int16_t qp;
};

/// Partitions. Bit 0 parts left from right, and bit 1 top from bottom.
enum Shape { whole, side_by_side, stacked, quadrants, shapes };

inline constexpr int no_cost = 1 << 29;

/// The best motion for each shape, with the cost of its residual.
struct alignas(16) Candidates {
  Motion motion[shapes][4][2];
  Motion best[4][2];
  int costs[shapes][4];  ///< Of each quadrant.
  int least_cost;        ///< With the bits of the motion.
  int intra_cost;
  std::uint32_t chain;  ///< 1 + the number of intra macroblocks that wait for one another up to this one; 0
                        ///< until it is chosen.
};

enum class Kind : std::uint8_t { inter, intra_4x4, intra_8x8, intra_16x16, raw };

// A macroblock's 4x4 blocks are numbered in coding order: 16 of luma, 4 of Cb and 4 of Cr. The DC blocks of
// luma, Cb and Cr follow.
inline constexpr int first_chroma_block = 16;
inline constexpr int luma_dc_block = 24;
inline constexpr int chroma_dc_block = 25;
inline constexpr int luma_dc_levels = 384;
inline constexpr int chroma_dc_levels = 400;
inline constexpr int macroblock_levels = 408;

/// Block after block, each in the order of its scan.
struct alignas(16) Levels {
  std::int16_t at[macroblock_levels];
};

struct Macroblock {
  std::uint64_t modes;  ///< Four bits for each luma block.
  std::uint32_t coded;  ///< A bit for each block that has a level.
  Kind kind;
  std::uint8_t pattern;  ///< coded_block_pattern
  std::uint8_t luma_mode;
  std::uint8_t chroma_mode;
  bool large_transform;
  bool inherits;  ///< Its motion was chosen for being that of a skipped macroblock.
  std::uint8_t qp;
  int finished;  ///< Its pixels are there for intra prediction.
};

struct alignas(4) Difference {
  std::int16_t x;
  std::int16_t y;
};

/// What follows for a macroblock once all its neighbours are decided.
struct Syntax {
  Difference differences[4][2];
  std::uint32_t strengths[2];  ///< Two bits for each four pixels of an edge: see kernels/describe.hpp.
  std::uint8_t filter_qp;
  std::int8_t qp_delta;
  std::uint8_t shape;
  std::uint8_t direct;  ///< A bit for each quadrant.
  bool skipped;
};

struct RowState {
  int qp_sum;
  int last_sent;  ///< The last macroblock that sends its QP, as 64 * (column + 1) + QP.
  int deblocked;  ///< How many macroblocks are.
};

inline constexpr int most_passes = 4;

struct Progress {
  int choice_tickets[most_passes];
  int intra_ticket;
  int deblock_ticket;
  int stalled;  ///< A warp gave up waiting for another.
};

enum class SliceType : std::uint8_t { p, b, i };  // As slice_type has them.

inline constexpr int most_references = 4;

struct Reference {
  const std::uint8_t* picture;
  std::int16_t distance;  ///< In frames.
  Weight weights[3];
};

struct PictureJob {
  const std::uint8_t* source;
  std::uint8_t* picture;
  const Survey* surveys;
  const Motion* hints[2];  ///< The lookahead's vectors to the first reference of each list.
  const Motion* colocated;

  Target* targets;
  Motion* wholes;       ///< The first pass's vector for each macroblock and list.
  const Motion* guess;  ///< The last pass's `motion`; null in the first.
  Motion* motion;       ///< For each macroblock, quadrant and list.
  Candidates* candidates;
  Macroblock* macroblocks;
  Levels* levels;
  Syntax* syntax;
  RowState* row_states;
  Progress* progress;

  Reference references[2][most_references];
  std::uint8_t counts[2];
  std::uint8_t second_shares[most_references][most_references];  ///< Implicit weights, in 64ths.
  SliceType type;
  bool weighted;
  bool fades;
  bool uniform;  ///< All macroblocks have one QP.
  bool settles;  ///< The choice stage follows this pass.
  std::uint8_t pass;
  std::int16_t tile_columns;  ///< Of the choice stage, in macroblocks.
  std::int16_t tile_rows;
  int qp;  ///< In 256ths.
};

// A picture's bins are sorted by context a chunk at a time, and coded a run at a time.
inline constexpr int chunk_bins = 2048;
inline constexpr int run_bins = 64;
inline constexpr int chunk_runs = chunk_bins / run_bins;
inline constexpr int walked_contexts = 4;  ///< By one warp.
inline constexpr int walked_parts = 8;

/// A chunk's bins in the order of their contexts.
struct ChunkIndex {
  std::uint32_t values[chunk_bins / 32];
  std::uint16_t starts[standard::contexts + 2];
  std::uint8_t states[standard::contexts];  ///< At the chunk's first bin.
};

/// What a run of bins does to the coder, given the quarter that the range was in before it.
struct alignas(8) RunEffect {
  std::uint32_t bits_and_quarter;  ///< 4 * bits + the next run's quarter. Bits count up to a first alignment.
  std::int32_t aligned_bits;       ///< Those after it; -1 if there is none.
};

struct alignas(16) Report {
  std::uint32_t bins;  ///< If they exceed the capacity, nothing else has been written.
  std::uint32_t bytes;
  int slice_qp;
  int stalled;
};

struct EntropyJob {
  const std::uint8_t* source;
  const Motion* motion;
  const Macroblock* macroblocks;
  const Levels* levels;
  const Syntax* syntax;
  const RowState* row_states;
  const Progress* progress;

  Report* report;
  std::uint16_t* bins;    ///< Ends up holding the bytes.
  std::uint32_t* counts;  ///< Of each macroblock's bins, and then of each 32 macroblocks'.
  std::uint16_t* sorted;  ///< Later holds the digits of the code.
  ChunkIndex* indexes;
  RunEffect* effects;  ///< Four for each run.
  RunEffect* chunk_effects;
  std::uint32_t* starts;   ///< Of each chunk: 4 * its first bit + its quarter.
  std::uint32_t capacity;  ///< In bins, of which the last chunk stays free.
  int workers;
  std::uint8_t reference_counts[2];
  SliceType type;
};

/// The argument of a kernel. The second index of a block picks its job.
template <class Job>
struct Batch {
  static constexpr int room = (4096 - sizeof(Common)) / sizeof(Job);
  static constexpr int capacity = room < 32 ? room : 32;

  Common common;
  Job jobs[capacity];
};

}  // namespace cuvio::detail::h264

// Each stage's function, its job, and the most registers that a thread of it may use.
#define CUVIO_H264_STAGES(X)         \
  X(import_frame, ImportJob, 64)     \
  X(reduce, ReduceJob, 64)           \
  X(survey, SurveyJob, 64)           \
  X(sweep, MatchJob, 64)             \
  X(follow, MatchJob, 64)            \
  X(estimate, EstimateJob, 64)       \
  X(propagate, PropagateJob, 64)     \
  X(start_chain, PropagateJob, 64)   \
  X(filter, FilterJob, 96)           \
  X(set_targets, PictureJob, 64)     \
  X(search, PictureJob, 96)          \
  X(estimate_intra, PictureJob, 64)  \
  X(choose, PictureJob, 128)         \
  X(code_inter, PictureJob, 96)      \
  X(code_intra, PictureJob, 168)     \
  X(describe, PictureJob, 64)        \
  X(deblock, PictureJob, 64)         \
  X(interpolate, InterpolateJob, 96) \
  X(count_bins, EntropyJob, 64)      \
  X(write_bins, EntropyJob, 64)      \
  X(sort_bins, EntropyJob, 64)       \
  X(walk_contexts, EntropyJob, 64)   \
  X(resolve_bins, EntropyJob, 64)    \
  X(measure_runs, EntropyJob, 64)    \
  X(place_chunks, EntropyJob, 64)    \
  X(code_runs, EntropyJob, 64)       \
  X(carry_digits, EntropyJob, 64)
