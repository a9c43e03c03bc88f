#pragma once

#include <optional>
#include <string>

#include "command.hpp"
#include "cuvio/video_reader.hpp"

namespace cuvio::cli {

/// The options that pick some of a video's frames.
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
  TimeOrigin time_origin = TimeOrigin::first_frame;

  void add_to(Command& command);

  /// Throws ErrorCode::invalid_argument for options that do not go together.
  void validate() const;

  bool picks_all() const { return frames.empty() && !start && !end && !fps && !key_frames; }

  /// `origin` is where `time_origin` lies on the index's clock.
  FrameNumbers pick(const FrameIndex& index, double origin) const;
};

}  // namespace cuvio::cli
