#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cuvio/video_reader.hpp"
#include "cuvio/video_writer.hpp"

namespace cuvio {

/// One of several sizes of a video.
struct Rendition {
  /// As in TransformOptions, with the `fit` and the `filter` of the reader's transform.
  int width = 0;
  int height = 0;

  std::optional<Compression> compression = {};  ///< In place of the writer's.

  /// Its file. If empty, that is the output's name with the size added: "out_720p.mp4". HLS has no use for
  /// it.
  std::string path = {};
};

struct TranscodeProgress {
  std::int64_t frames = 0;                           ///< Handed to the encoder so far.
  std::optional<std::int64_t> expected_frames = {};  ///< An estimate; unset if the input does not tell.
  double elapsed_seconds = 0;
};

struct TranscodeOptions {
  /// Its context is the writer's too, and its transform sets the size. `on_other_packet` is not used.
  ReaderOptions reader = {};

  /// The frame rate, tags and chapters that it leaves unset are the input's.
  WriterOptions writer = {};

  /// The part to keep, in seconds from the input's start. All tracks are cut to it.
  double start_seconds = 0;
  std::optional<double> end_seconds = {};

  /// If known, frames are dropped and repeated to make this constant rate.
  Rational frame_rate = {};

  /// Is asked about each track beside the video, before any frame is read. If unset, all are kept.
  std::function<bool(const Track&)> keep_track = {};

  /// Makes these sizes from one decode, with key frames at the same times in all: every 2 s, or as the first
  /// one's Compression::gop says. They are a file each, or the variants of one master playlist for HLS.
  std::vector<Rendition> renditions = {};

  /// Called with each frame before it is encoded, on the calling thread. It may draw on it, or replace it.
  /// Renditions are made from what it leaves.
  std::function<void(Frame&)> on_frame = {};

  /// Called after each frame, on the calling thread.
  std::function<void(const TranscodeProgress&)> on_progress = {};

  /// A stop, requested from any thread or from a callback, ends the output early as a playable file.
  /// If no frame has been read by then, there is no file and ErrorCode::cancelled is thrown.
  std::stop_token stop = {};

  /// Further files that no output may replace: those that the input's callbacks or memory, or an overlay,
  /// come from.
  std::vector<std::string> other_inputs = {};

  /// What `start_seconds` and `end_seconds` count from. A start of 0 is the input's beginning in any case.
  TimeOrigin time_origin = TimeOrigin::player;
};

struct TranscodeResult {
  ReaderStatus input = {};                 ///< The decoder, its engines and the damaged frames.
  std::vector<WriterStatus> outputs = {};  ///< One, or one for each rendition.
  double elapsed_seconds = 0;
  bool stopped = false;  ///< It was stopped before the input's end.
};

/// Encodes a video anew and carries its other tracks along, as VideoWriter::add_track() does.
/// Decoding, the transform and encoding run side by side. The input is never replaced, by any name.
/// An output that is named like an audio file, such as "out.m4a", gets the audio alone.
/// See Muxer for what `output` may be. What a callback throws comes out of this call, and leaves no file.
/// If a live input breaks off or times out, the output is finished first, and then the error is thrown.
CUVIO_API TranscodeResult transcode(const Input& input, const std::string& output,
                                    const TranscodeOptions& options = {});

/// The same into memory, callbacks or a URL, which take no renditions.
CUVIO_API TranscodeResult transcode(const Input& input, const Output& output,
                                    const TranscodeOptions& options = {});

}  // namespace cuvio
