#pragma once

// What the host tells the kernels. Every job is plain data.

#include <cstddef>
#include <cstdint>

namespace cuvio::detail::kernels {

enum class Word : int { u8, u16, f16, f32, bf16 };
enum class Kernel : int { nearest, triangle, catmull_rom, lanczos, box };
enum class Curve : int { none, pq, hlg };

inline constexpr int block_threads = 128;

/// Source positions are fixed-point numbers, since a float is too coarse across a large picture.
inline constexpr int position_bits = 40;

/// The resampler works on four rows at once, a "quad", and on groups of four samples along them.
inline constexpr int quad_rows = 4;
inline constexpr int group_samples = 4;

/// Where the outputs along one axis lie among a source plane's pixels, and how they are filtered.
struct Axis {
  std::int64_t origin;  ///< Of output 0. Source pixel k is at k.
  std::int64_t step;    ///< Negative where the axis is reversed.
  int first;            ///< The pixels that may be read.
  int last;
  Kernel kernel;
  int taps;
  float radius;     ///< In source pixels.
  float narrowing;  ///< From source pixels to the kernel's own unit.
};

/// The axes that planes of one size share, and where their weights are in shared memory.
struct Sampling {
  Axis x;
  Axis y;
  int quad_taps;  ///< The most source rows that a quad reads.
  int column_starts_at;
  int column_weights_at;
  int quad_spans_at;
  int quad_weights_at;
};

struct InputPlane {
  const std::uint8_t* data;
  int pitch;
  int channels;
  int sampling;
  int vector_samples;  ///< How much of a row may be read a group at a time: 0 if it is not aligned.
  int rows_at;         ///< In shared memory: the quads of vertically filtered samples.
  int rows_pitch;
};

struct InputComponent {
  int plane;
  int channel;
};

struct OutputComponent {
  std::uint8_t* data;
  int step_x;  ///< Bytes from one sample to the next along the source's axes.
  int step_y;
  float factors[4];  ///< Of the input components.
  float constant;
  float background;
  float overlay[4];  ///< The factors of the overlay's red, green and blue, and a constant.
  float scale;       ///< For floating point, after all else.
  float bias;
};

struct ToneMapping {
  Curve curve;
  float to_rgb[3][4];
  float to_bt709[3][3];
  float source_peak;  ///< As a PQ signal.
  float target_peak;  ///< As a part of `source_peak`.
  float knee_nits;
};

/// 8-bit RGBA. Its place is in luma pixels of the output.
struct OverlayPicture {
  const std::uint8_t* data;
  int pitch;
  int x;
  int y;
  int width;
  int height;
  int shift_x;  ///< Log2 of the pixels that one output sample covers.
  int shift_y;
  float opacity;
};

/// Makes the output components that share a grid: all of them, or the luma, or the subsampled chroma.
/// Its x and y run along the source's axes, also where the output is transposed.
struct alignas(16) ResampleJob {
  int blocks;
  int tiles_across;
  int tile_shift;  ///< Log2 of a tile's width.
  int tile_quads;
  int shared_bytes;

  int width;
  int height;
  int left;  ///< The picture. Outside it are bars.
  int top;
  int right;
  int bottom;
  int transposed;

  Word input_word;
  int sampling_count;
  int plane_count;
  int input_count;
  Sampling samplings[2];
  InputPlane planes[4];
  InputComponent inputs[4];

  Word output_word;
  int output_count;
  int output_shift;
  int dithers;
  float lowest;
  float highest;
  OutputComponent outputs[4];
  std::uint8_t* packed;  ///< The plane, if the outputs are its interleaved bytes and four pixels are aligned.

  ToneMapping tone;
  OverlayPicture overlay;
};

inline constexpr int patch_side = 16;

/// The weights of one axis of one plane, in shared memory.
struct MatrixAxis {
  int alignment;  ///< Of the source pixels at which patches start to read.
  int run_shift;
  int matrices;  ///< For each patch.
  int spans_at;
  int weights_at;
};

/// The same job in tiles of patches, for the tensor cores. Its planes are NV12's luma, its chroma or both,
/// with addresses and pitches that are multiples of 16 bytes, and it is not tone-mapped.
struct MatrixJob : ResampleJob {
  int columns_shift;  ///< Log2 of the patches across a tile.
  int patch_rows;
  int writes_words;       ///< Each output is one input as a byte, planar or in pairs, and four of them are
                          ///< aligned.
  MatrixAxis axes[2][2];  ///< By plane, x and y.
};

enum class RgbPacking : int { three_bytes, four_bytes, planar };

/// A block of the NV12 to RGB kernel makes `rgb_block_pairs` pairs of rows, `rgb_block_runs` runs wide.
inline constexpr int rgb_run_pixels = 16;
inline constexpr int rgb_block_runs = 32;
inline constexpr int rgb_block_pairs = 4;

/// Makes 8-bit RGB from NV12 of the same size, whose planes and pitches are multiples of 16 bytes.
struct alignas(16) RgbJob {
  int blocks;
  int blocks_across;
  int shared_bytes;
  RgbPacking packing;
  int width;
  int height;
  const std::uint8_t* luma;
  const std::uint8_t* chroma;
  int luma_pitch;
  int chroma_pitch;
  std::uint8_t* outputs[3];
  int output_pitches[3];
  float factors[3][4];  ///< From Y, U, V and 1 to each output, from 0 to 1.

  /// The weights of the chroma sample before (for even pixels) or after (for odd ones) a pixel's own.
  float neighbor_x[2];
  float neighbor_y[2];
};

inline constexpr int deinterlace_block_samples = 128;
inline constexpr int deinterlace_block_rows = 16;

/// Makes one plane of a progressive picture from a field of `frames[1]`, between `frames[0]` and `frames[2]`.
struct alignas(16) DeinterlaceJob {
  int blocks;
  int blocks_across;
  int shared_bytes;
  Word word;
  int shift;
  float highest;
  int samples;  ///< In a row.
  int height;
  int kept_parity;
  int is_second_field;
  int has_neighbors;
  const std::uint8_t* frames[3];
  int pitches[3];
  std::uint8_t* output;
  int output_pitch;
};

/// A kernel's argument: a few jobs, or the address of many. A block does the job that blockIdx.y names.
template <class Job>
struct JobList {
  static constexpr std::size_t capacity = sizeof(Job) > 256 ? 2 : 4;

  const Job* table;
  Job jobs[capacity];
};

}  // namespace cuvio::detail::kernels
