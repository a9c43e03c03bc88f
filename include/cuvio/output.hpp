#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuvio/export.hpp"

namespace cuvio {

namespace detail {
struct OutputAccess;
}

/// The application's own place for bytes. The functions are called one at a time, from any thread. What they
/// throw comes out of the writer's next call. Closing or stopping a writer waits for a call under way.
struct OutputCallbacks {
  /// Takes all of these bytes, and moves on by as many.
  std::function<void(std::span<const std::uint8_t> bytes)> write = {};

  /// Moves to an offset from the start. Without it the output is like a pipe: MP4 is fragmented, and each
  /// byte is final when it is written.
  std::function<void(std::int64_t offset)> seek = {};

  /// Reads back what was written, as InputCallbacks::read does. With it and `seek`, MP4 gets its index in
  /// front; with `seek` alone, the index stays at the end.
  std::function<std::size_t(std::span<std::uint8_t> buffer)> read = {};
};

/// How a video is sent to a URL.
struct SendOptions {
  /// How long the peer may take to answer, and then to take more, before ErrorCode::timed_out. 0 means for
  /// ever.
  double timeout_seconds = 10;

  /// The queue of unsent packets is full once one has waited this long, or at limits::max_unsent_bytes.
  double max_delay_seconds = 2;

  /// While the queue is full, the writer waits. With this it drops packets instead, up to the next key frame
  /// that finds room, and counts the frames.
  bool drop_frames = false;

  /// Sends no faster than the video plays. If unset it is on, but for transcode() of a live input.
  std::optional<bool> real_time = {};

  bool verify_certificate = true;  ///< Of an RTMPS server.
  std::string ca_file = {};        ///< A PEM file of the certificates to trust, instead of the system's.
};

/// Where a video's bytes go. Only to_url() ever leads to the network.
///
/// Unlike a file, memory and callbacks keep what they got from a writer that has failed. Unless the options
/// name a container, they get the one of their name's extension, and else MP4. HLS needs files.
class CUVIO_API Output {
 public:
  /// A file, a device or a pipe, as for Muxer.
  explicit Output(const std::string& path);

  /// `bytes` gets what a file would hold, in place of what it has. It must outlive the writer, and is
  /// complete once that has finished.
  static Output to_memory(std::vector<std::uint8_t>& bytes, std::string name = "the output");

  /// Throws ErrorCode::invalid_argument without a `write`.
  static Output to_callbacks(OutputCallbacks callbacks, std::string name = "the output");

  /// An rtmp or rtmps URL, which gets FLV, or an srt, udp or tcp URL, which gets MPEG-TS. Any other throws
  /// ErrorCode::invalid_argument. Nothing is opened yet, and name() hides passwords and stream keys.
  static Output to_url(const std::string& url, const SendOptions& options = {});

  /// What messages call the output.
  const std::string& name() const noexcept { return name_; }

  /// The file's name, or "-". Empty for every other kind of output.
  const std::string& path() const noexcept { return path_; }

 private:
  friend struct detail::OutputAccess;
  Output() = default;

  std::string name_;
  std::string path_;
  std::function<OutputCallbacks()> open_;
  std::string url_;
  SendOptions send_options_;
};

}  // namespace cuvio
