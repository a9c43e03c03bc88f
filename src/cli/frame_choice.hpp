#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "cuvio/frame_index.hpp"

namespace cuvio::cli {

/// The options that pick some of a video's frames. Times count from its first frame.
struct FrameChoice {
  struct Range {
    std::int64_t first = 0;
    std::optional<std::int64_t> last;  ///< Unset for the video's last.
  };

  std::vector<Range> frames;
  std::optional<double> start;
  std::optional<double> end;
  std::optional<double> fps;
  bool key_frames = false;

  void add_to(Command& command);

  /// Throws ErrorCode::invalid_argument for options that do not go together.
  void validate() const;

  bool picks_all() const { return frames.empty() && !start && !end && !fps && !key_frames; }
  FrameNumbers pick(const FrameIndex& index) const;
};

}  // namespace cuvio::cli
