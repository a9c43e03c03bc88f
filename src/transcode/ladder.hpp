#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cuvio/transcode.hpp"

namespace cuvio::detail {

/// Whether the reader's transform is left to the writers, each of which joins it with its own work in one
/// launch. The reader keeps one that a callback must see, one that renditions cannot do as they resize, and
/// one that sets a size, since frames that shrink before they wait leave room for more decoders.
bool writers_transform(const TranscodeOptions& options);

/// What transcode() writes: one VideoWriter, or one for each rendition. The members are VideoWriter's.
class Ladder {
 public:
  /// `writer` has a context, and stands in for that of the options. The `inputs` are never replaced.
  Ladder(const std::vector<std::string>& inputs, const Output& output, const TranscodeOptions& options,
         const WriterOptions& writer);

  /// False if no output has a place for it.
  bool add_track(const Track& track);

  void write(const Frame& frame);
  void write(const Packet& packet);
  void stop() noexcept;
  void finish();
  std::vector<WriterStatus> status() const;

 private:
  struct Rung {
    VideoWriter writer;
    bool has_other_tracks;
  };

  /// Key frames come where a frame's time, or its number, enters a new period.
  struct KeyFrames {
    std::optional<int> every_frames;
    double every_seconds = 0;
    std::int64_t frames = 0;
    std::optional<std::int64_t> period = {};

    bool falls_on(const Frame& frame);
  };

  std::vector<Rung> rungs_;
  std::optional<KeyFrames> key_frames_;  // Unset where the encoder places them.
};

}  // namespace cuvio::detail
