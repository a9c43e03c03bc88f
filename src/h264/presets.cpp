#include "h264/parameters.hpp"

namespace cuvio::detail::h264 {

Parameters preset_parameters(int level) {
  Parameters parameters;
  if (level <= 3) {
    parameters.b_passes = 1;
    parameters.b_split_bits = 1600;
    parameters.intra_chain = 8;
    parameters.b_tile = 17;
  }
  if (level <= 2) {
    parameters.references = 1;
    parameters.passes = 1;
    parameters.search_rounds = 1;
    parameters.joint_rounds = 0;
    parameters.b_split_bits = 10'000;
    parameters.intra_chain = 6;
    parameters.intra_trial_bits = 400;
    parameters.long_chain_share = 48;
  }
  if (level <= 1) {
    parameters.b_settled_bits = 160;
    parameters.groups_in_flight = 6;
    parameters.b_cost_share = 160;
    parameters.tile = parameters.b_tile = 9;
    parameters.intra_chain = 2;
    parameters.intra_trial_bits = 1200;
    parameters.small_intra = 0;
    parameters.long_chain_share = 0;
    parameters.small_transforms = 0;
    parameters.filter_reach = 0;
    parameters.match_step = 8;
  }
  if (level >= 5) {
    parameters.lookahead = parameters.foresight = 60;
    parameters.leaf_passes = 2;
    parameters.intra_chain = 48;
    parameters.b_tile = 256;
    parameters.filter_reach = 3;
    parameters.b_filter_reach = 2;
    parameters.match_step = 2;
  }
  if (level >= 6) {
    parameters.lookahead = parameters.foresight = 80;
    parameters.references = 3;
    parameters.exact_passes = 3;
    parameters.intra_chain = 10'000;
    parameters.tile = 256;
    parameters.intra_trials = 2;
  }
  if (level >= 7) {
    parameters.references = 4;
    parameters.b_references = 2;
    parameters.passes = parameters.b_passes = parameters.leaf_passes = 3;
    parameters.joint_rounds = 2;
    parameters.intra_trials = 3;
    parameters.small_intra = 2;
    parameters.filter_reach = 4;
  }
  return parameters;
}

Parameters for_low_latency(Parameters parameters) {
  parameters.b_frames = 0;
  parameters.lookahead = 0;
  parameters.foresight = 12;
  parameters.quality_offset = 92;
  parameters.blind_key_offset = -112;
  parameters.filter_reach = 0;
  return parameters;
}

}  // namespace cuvio::detail::h264
