#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "cuvio/transcode.hpp"

namespace cuvio::cli {

/// The options of `transcode` that choose a part of the input, a frame rate, and the other tracks.
class ExcerptFlags {
 public:
  void add_to(Command& command);

  /// Comes after `options.on_progress` is set. At the first frame that then throws if the input has none of
  /// the tracks that a list names.
  void apply_to(TranscodeOptions& options) const;

  /// Track numbers and languages. Unset keeps all tracks of its kind.
  using TrackList = std::optional<std::vector<std::string>>;

 private:
  double start_ = 0;
  std::optional<double> end_;
  std::optional<double> duration_;
  TimeOrigin origin_ = TimeOrigin::player;
  Rational frame_rate_;
  TrackList audio_;
  TrackList subtitles_;
  bool attachments_ = true;
  bool chapters_ = true;
  std::string audio_codec_;
  std::int64_t audio_bitrate_ = 0;
};

}  // namespace cuvio::cli
