#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "cuvio/video_reader.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio {

struct TranscodeProgress {
  std::int64_t frames = 0;                           ///< Handed to the encoder so far.
  std::optional<std::int64_t> expected_frames = {};  ///< An estimate; unset if the input does not tell.
  double elapsed_seconds = 0;
};

struct TranscodeOptions {
  /// Its context is the writer's too, and its transform sets the size. `on_other_packet` is not used.
  ReaderOptions reader = {};

  /// The frame rate and tags that it leaves unset are the input's.
  WriterOptions writer = {};

  /// Called with each frame before it is encoded, on the calling thread. It may draw on it, or replace it.
  std::function<void(Frame&)> on_frame = {};

  /// Called after each frame, on the calling thread.
  std::function<void(const TranscodeProgress&)> on_progress = {};

  /// A stop, requested from any thread or from a callback, ends the output early as a playable file.
  /// If no frame has been read by then, there is no file and ErrorCode::cancelled is thrown.
  std::stop_token stop = {};
};

struct TranscodeResult {
  ReaderStatus input = {};   ///< The decoder, its engines and the damaged frames.
  WriterStatus output = {};  ///< The encoder, and the frames written.
  double elapsed_seconds = 0;
  bool stopped = false;  ///< It was stopped before the input's end.
};

/// Encodes a file's video anew and carries its other tracks along, as VideoWriter::add_track() does.
/// Decoding, the transform and encoding run side by side. The input is never replaced, by any name.
/// See Demuxer and Muxer for what the paths may be.
CUVIO_API TranscodeResult transcode(const std::string& input, const std::string& output,
                                    const TranscodeOptions& options = {});

}  // namespace cuvio
