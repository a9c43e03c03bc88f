#pragma once

#include <optional>
#include <stop_token>
#include <vector>

#include "cuvio/input.hpp"

namespace cuvio {

/// Of sound as samples.
struct AudioFormat {
  int sample_rate = 48000;

  /// In the order of WAV files: 6 are left, right, centre, bass, and the two behind.
  int channels = 2;

  friend bool operator==(const AudioFormat&, const AudioFormat&) = default;
};

struct ReadAudioOptions {
  /// The part to read, on the file's clock, which is that of Frame::seconds(). By default it is the whole
  /// track. Where the track has no sound within these, the samples are silent.
  std::optional<double> start_seconds = {};
  std::optional<double> end_seconds = {};

  /// By default the track's own, as it begins. It can be mixed to at most 8 channels.
  std::optional<int> sample_rate = {};
  std::optional<int> channels = {};

  std::optional<int> track = {};  ///< A Track::index. By default the audio that a player would choose.

  /// Throws ErrorCode::invalid_data for damage, where the default is a warning and silence in its place.
  bool strict = false;

  /// A stop, requested from any thread, ends the call with ErrorCode::cancelled.
  std::stop_token stop = {};
};

struct AudioSamples {
  AudioFormat format = {};
  double start_seconds = 0;         ///< Of the first sample, on the file's clock.
  std::vector<float> samples = {};  ///< From -1 to 1, with the channels interleaved.
};

/// Decodes a stretch of an audio track, on the CPU. The input need not have a video, and a live one needs an
/// end. Its errors name the input.
CUVIO_API AudioSamples read_audio(const Input& input, const ReadAudioOptions& options = {});

}  // namespace cuvio
