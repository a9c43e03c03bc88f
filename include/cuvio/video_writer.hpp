#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuvio/audio.hpp"
#include "cuvio/encoder.hpp"
#include "cuvio/output.hpp"

namespace cuvio {

class Muxer;
struct TransformOptions;

namespace detail {
class Ladder;
}

/// Fields that EncoderOptions or MuxerOptions have too mean what they do there.
struct WriterOptions {
  std::optional<Context> context = {};  ///< The first frame's if unset.

  /// If unset, that of `encoder`; else H.264, or the first of HEVC, VP9 and AV1 that the container holds.
  std::optional<Codec> codec = {};
  Backend backend = Backend::automatic;
  std::string encoder = {};
  Compression compression = {};

  /// The chroma subsampling and bit depth to code. If unset, what plays everywhere: 4:2:0 in 8 bits, or in
  /// 10 for HDR and for deeper frames in a codec newer than H.264. Lossless coding keeps the frames' own.
  std::optional<PixelFormat> format = {};

  /// The nominal rate, which also times frames that have no timestamp. If unset it follows from the first
  /// frame's duration, or is 25.
  Rational frame_rate = {};

  std::string container = {};
  bool overwrite = false;
  bool fragmented = false;
  double segment_seconds = 6;
  Tags tags = {};        ///< Of the file.
  Tags video_tags = {};  ///< Of the video track.
  std::optional<std::vector<Chapter>> chapters = {};

  /// What audio that is in another codec is converted to: "aac", "opus" or "flac". "copy" converts only what
  /// the container cannot hold. Empty is like that, but for MP4 and HLS, where only AAC plays everywhere.
  std::string audio_codec = {};

  /// Bits per second of each audio track, which is then always coded anew. 0 means about 80,000 a channel,
  /// for those that are converted.
  std::int64_t audio_bitrate = 0;

  /// Keeps the frames' alpha. That takes VP9 or VP8 in WebM or Matroska, or an `encoder` with alpha, such as
  /// "prores_ks" or "ffv1"; anything else is ErrorCode::unsupported. transcode() sets it where it can.
  bool keep_alpha = false;

  /// Black and white in floating-point frames, such as {-1, 1} for a model's. The writer warns if many values
  /// lie outside.
  std::array<float, 2> value_range = {0, 1};

  /// With either of these, each segment starts on time with a key frame.
  bool numbered_files = false;
  int segment_window = 0;
};

/// What a writer has done so far.
struct WriterStatus {
  std::string name = {};        ///< What messages call the output.
  BackendInfo encoder = {};     ///< Empty until the encoder has opened.
  VideoDescription video = {};  ///< As it is coded.
  std::int64_t frames = 0;      ///< Encoded and written.
  std::int64_t bytes = 0;       ///< Of all tracks' packets.

  /// Encoded and not sent: see SendOptions::drop_frames. They are not among `frames`.
  std::int64_t dropped_frames = 0;
};

/// Encodes frames into a file, on its own thread.
///
/// The first frame sets the video's size, made even where 4:2:0 needs it, and its appearance. Later frames of
/// another size or format are fitted to that. One thread at a time may use it. Its errors name the output;
/// one that the encoding thread meets is thrown by the next call.
class CUVIO_API VideoWriter {
 public:
  /// See Muxer for what `path` may be. Throws at once if it cannot be written or cannot hold the codec.
  explicit VideoWriter(const std::string& path, const WriterOptions& options = {});
  explicit VideoWriter(const Output& output, const WriterOptions& options = {});

  /// Without finish(), it abandons the file: none is left, and an earlier one stays as it was.
  ~VideoWriter();
  VideoWriter(VideoWriter&& other) noexcept;
  VideoWriter& operator=(VideoWriter&& other) noexcept;

  /// Adds a track of another file, before the first frame. It is copied, or converted as the container and
  /// `audio_codec` require. Returns false, with a warning in the log, if it has to be left out.
  bool add_track(const Track& track);

  /// Adds a track of up to 8 channels for write_audio(), before the first frame, and returns its number: 0
  /// for the first. It is coded as `audio_codec` says; by default as AAC, or else in a codec that the
  /// container holds.
  int add_audio(const AudioFormat& format, const Tags& tags = {});

  /// Queues the next samples of the track that add_audio() gave this number, with their channels interleaved.
  /// The first plays at time 0 of the frames' clock. Floats run from -1 to 1. They may come well before their
  /// frames, but should not lag by seconds.
  void write_audio(std::span<const float> samples, int number = 0);
  void write_audio(std::span<const std::int16_t> samples, int number = 0);

  /// Queues a frame, and waits while the queue is full. Do not write to its pixels again: see
  /// Encoder::send().
  void write(const Frame& frame);

  /// Queues a packet of a track given to add_track(), whose Track::index it has. Other packets are ignored.
  void write(const Packet& packet);

  /// Makes the next frame that is written a key frame.
  void request_key_frame();

  /// See Encoder::set_bitrate().
  void set_bitrate(std::int64_t bits_per_second);

  /// Waits until all frames so far have reached the output, with their sound but for what its encoder holds
  /// back. In fragmented MP4 they end a fragment, which a player can show at once. See Encoder::drain() for
  /// the cost.
  void flush();

  /// Encodes what is queued and completes the file. Throws ErrorCode::invalid_argument if there was no frame.
  void finish();

  /// Ends the video early: later frames are ignored, and finish() completes a playable file within a second,
  /// of the frames that are coded by then. If there was no frame, it throws ErrorCode::cancelled.
  /// A slow encoder closes in the background, and may hold frames a little longer than the writer lives.
  /// The one member that is safe while another thread uses the writer.
  void stop() noexcept;

  WriterStatus status() const;

 private:
  friend class detail::Ladder;
  VideoWriter(Muxer muxer, const WriterOptions& options, const std::optional<TransformOptions>& first_step);

  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuvio
