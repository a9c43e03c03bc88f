#pragma once

namespace cuvio::detail::h264 {

/// All that steers the encoder's choices. The defaults are preset 4. No value can make a stream wrong.
///
/// A QP or an offset to one is in sixteenths, a share in 256ths, and a number of bits in eighths.
struct Parameters {
  // The structure of the stream.
  int b_frames = 7;
  int lookahead = 40;
  int foresight = 40;  ///< Up to so many frames ahead, the video is taken to go on as it was last seen.
  int groups_in_flight = 5;
  int references = 2;      ///< Of a P picture.
  int b_references = 1;    ///< Of a B picture, on each side.
  int b_cost_share = 224;  ///< What a B picture's estimated cost counts, where a group's length is chosen.
  int cabac_set = 0;       ///< cabac_init_idc
  int b_cabac_set = 0;
  int chroma_offset = -2;  ///< In whole steps, as are the next two.
  int alpha_offset = 0;
  int beta_offset = 0;

  // Each macroblock's quantiser.
  int quality_offset = 88;  ///< From the quality to the QP of a block that nothing refers to.
  int key_offset = -8;
  int blind_key_offset = -80;  ///< For a key frame that is coded before the pictures after it are planned.
  int b_offset = 12;
  int leaf_offset = -8;            ///< More for a B picture that is no reference.
  int importance_strength = 34;    ///< How far the QP falls when a block's importance doubles.
  int texture_strength = 16;       ///< How far it rises when the variance doubles.
  int texture_floor = 28;          ///< Added to the variance.
  int dark_floor = 4;              ///< The same for black. The eye sees more there than SSIM does.
  int inherited_step_share = 256;  ///< How much of the quantiser's step counts as inherited detail.
  int inherited_share = 256;
  int bi_inherited_share = 236;
  int gain_share = 256;    ///< How far it counts that a fade amplifies inherited errors.
  int qp_hysteresis = 32;  ///< A macroblock keeps its left neighbour's QP if it is this near.

  // The weight of bits against squared error, in 256ths of the quantiser's step squared.
  int mode_lambda = 28;
  int b_mode_lambda = 34;
  int inter_lambda = 26;
  int b_inter_lambda = 40;
  int intra_lambda = 21;
  int chroma_lambda_share = 144;

  // A coded coefficient is taken to cost `base` steps squared, and `slope` more for each step of its size.
  int coded_base = 120;
  int coded_slope = 90;

  // What syntax elements are taken to cost.
  int p_shape_bits = 12;
  int p_halves_bits = 44;
  int p_quadrants_bits = 60;
  int b_shape_bits = 10;
  int b_halves_bits = 64;
  int b_quadrants_bits = 160;
  int p_inherited_bits = 16;  ///< A macroblock with a skipped one's motion and a residual.
  int b_inherited_bits = 24;
  int direct_quadrant_bits = 4;  ///< What a direct quadrant saves beside its vectors.
  int vector_bits = 20;
  int nonzero_bits = 2;  ///< For each component of a vector's difference that is not 0.
  int reference_bits = 16;
  int intra_bits = 160;
  int intra_share = 280;  ///< Intra costs are estimated from source pixels, which flatters them.
  int likely_mode_bits = 6;
  int unlikely_mode_bits = 32;  ///< On top of those.
  int intra_8x8_bits = 0;
  int intra_4x4_bits = 16;
  int intra_16x16_bits = 24;
  int quadrant_bits = 12;  ///< To mark a quadrant as coded.
  int chroma_pattern_bits = 12;
  int small_transform_bits = 8;
  int residual_bits = 76;  ///< For a macroblock to have any residual.
  int unskipped_bits = 56;
  int lookahead_lambda = 20;

  // Effort.
  int passes = 2;  ///< Of the motion search. Each starts from the neighbours' motion in the last.
  int b_passes = 2;
  int leaf_passes = 1;
  int exact_passes = 0;  ///< Whether P (bit 0) and B pictures (bit 1) settle their motion after each pass.
  int tile = 17;         ///< The most rows, and half the columns, whose motion is settled together.
  int b_tile = 34;
  int search_rounds = 2;  ///< How often a vector may move at each step size.
  int whole_step = 2;     ///< The first step of a macroblock's vector, in quarter pixels.
  int partition_step = 2;
  int joint_rounds = 1;   ///< How often two vectors are refined against each other.
  int settled_bits = 64;  ///< No search is made where skipping costs less than this.
  int b_settled_bits = 64;
  int b_split_bits = 800;
  int match_step = 4;           ///< The last step of the lookahead's vectors, in quarter pixels.
  int split_bits = 320;         ///< No partition is tried where the whole costs less than this.
  int halves_margin_bits = 64;  ///< Nor halves, where quadrants cost this much more than the whole.
  int intra_trial_bits = 200;   ///< Nor intra prediction, where inter prediction costs less.
  int intra_chain = 10;         ///< More intra macroblocks wait for one another only where each costs
  int long_chain_share = 80;    ///< this share of an inter one.
  int intra_stretch = 2;  ///< A warp codes the runs of intra macroblocks that start in so many, up to 31.
  int small_intra_bits = 400;   ///< Nor 4x4 prediction, where 8x8 costs less.
  int large_intra_bits = 2400;  ///< Nor 16x16 prediction, where it costs more.
  int intra_trials = 1;         ///< How many modes of a key frame's block are quantised.
  int quiet_share = 80;         ///< No transform is made where no coefficient reaches this share of a step.
  int small_transforms = 1;     ///< 4x4 ones are tried where 8x8 ones give levels (1), or always (2).
  int small_intra = 1;          ///< Whether key frames (1), or all pictures (2), try 4x4 prediction.

  // The temporal filter, which takes from a picture the noise that the pictures around it do not share.
  int filter_reach = 2;    ///< In frames, on each side of an anchor.
  int b_filter_reach = 0;  ///< The same for the B picture in the middle of a group.
  int filter_weight = 112;
  int filter_limit = 160;   ///< The squared difference at which a pixel's weight is 0, at QP 28.
  int filter_growth = 128;  ///< How far that follows the square of the step.
  int filter_fading = 384;  ///< The same below QP 28, where grain is meant to be kept.
  int filter_step = 1;      ///< The first step of the quadrants' vectors; 0 moves whole macroblocks.
  int filter_search_offset = 96;
  int filter_block_share = 232;  ///< How much of that difference is the block's, and not the pixel's.
};

/// `level` runs from 1, the fastest, to 7.
Parameters preset_parameters(int level);

/// The same effort with no B pictures and no lookahead.
Parameters for_low_latency(Parameters parameters);

}  // namespace cuvio::detail::h264
