#pragma once

#include <stop_token>
#include <vector>

#include "cuvio/video_reader.hpp"

namespace cuvio {

/// How abruptly the picture changes at one frame.
struct SceneScore {
  double seconds = 0;  ///< The frame's, on the file's own clock.

  /// From 0 to 1: its mean difference from the frame before, as a share of the range of red, green and blue,
  /// less the largest such difference of the three frames before it. A pan or a fade therefore scores low.
  /// It is 0 for the first two frames.
  float score = 0;
};

struct SceneOptions {
  /// Of its transform only `crop` and `upright` are used.
  ReaderOptions reader = {};

  /// A stop, from any thread, makes the call throw ErrorCode::cancelled.
  std::stop_token stop = {};
};

/// Reads a video through, and scores each of its frames. The pictures are compared at 64x36, so on a GPU only
/// that much of each leaves the card.
CUVIO_API std::vector<SceneScore> scene_scores(const Input& input, const SceneOptions& options = {});

}  // namespace cuvio
