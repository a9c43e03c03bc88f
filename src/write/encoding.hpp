#pragma once

#include <optional>
#include <stop_token>

#include "cuvio/muxer.hpp"
#include "mux/container.hpp"
#include "write/cadence.hpp"
#include "write/fitting.hpp"
#include "write/value_watch.hpp"

namespace cuvio::detail {

/// A writer's encoder, which opens at the first frame and takes frames of any kind.
class WriterEncoding {
 public:
  /// Checks all that can be checked without a frame, and settles the codec. See FrameFitter for `first_step`.
  WriterEncoding(const WriterOptions& options, std::optional<TransformOptions> first_step,
                 const Muxer& muxer);

  /// Returns the encoder, which may have packets ready.
  Encoder& send(const Frame& frame, bool key_frame);
  Encoder& encoder() { return encoder_.value(); }

  void set_bitrate(std::int64_t bits_per_second);

  /// Gives up all settings that cost time. Before the first frame.
  void prefer_speed();

  /// See EncoderOptions::stop. The one member that is safe while another thread uses this.
  void cancel() noexcept { stop_.request_stop(); }

  void close() noexcept;

 private:
  void open(const Frame& first);

  std::stop_source stop_;
  WriterOptions options_;
  std::optional<TransformOptions> first_step_;
  EncoderOptions encoder_options_;
  std::string name_;
  std::string container_;
  Segmenting segmenting_;
  ValueWatch watch_;
  std::optional<FrameFitter> fitter_;
  std::optional<Encoder> encoder_;
  std::optional<KeyFrameCadence> cadence_;
};

}  // namespace cuvio::detail
