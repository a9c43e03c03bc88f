#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cuvio/export.hpp"

namespace cuvio {

namespace detail {
struct InputAccess;
class ByteSource;
}  // namespace detail

/// The application's own source of bytes. The functions are called one at a time, from any thread.
/// What they throw comes out of the call that needed the bytes. Closing a reader waits for a call under way.
struct InputCallbacks {
  /// Fills the front of the buffer and returns how many bytes that was: 0 at the end.
  std::function<std::size_t(std::span<std::uint8_t> buffer)> read = {};

  /// Moves to an offset from the start. Without it the input is like a pipe.
  std::function<void(std::int64_t offset)> seek = {};

  std::optional<std::int64_t> size = {};
};

/// How an RTSP server is asked to send its packets.
enum class RtspTransport {
  automatic,  ///< TCP, or UDP if the server offers nothing else.
  tcp,
  udp,  ///< Never waits for a lost packet, and damages the picture instead.
};

struct UrlOptions {
  /// How long to wait for an answer, and then for each packet, before ErrorCode::timed_out. 0 means for ever.
  double timeout_seconds = 10;

  RtspTransport rtsp_transport = RtspTransport::automatic;

  bool verify_certificate = true;  ///< Of an HTTPS or RTSPS server.
  std::string ca_file = {};        ///< A PEM file of the certificates to trust, instead of the system's.

  /// For how long to try to get a live input back that has ended, failed or timed out. It may be infinite.
  /// The pauses between tries grow from 0.1 to 5 s. Timestamps then go on, after a gap as long as the outage.
  double reconnect_seconds = 0;
};

/// Where a video's bytes come from. Only from_url() ever leads to the network.
class CUVIO_API Input {
 public:
  /// A file or a pipe, whatever characters its name has; "-" is standard input.
  Input(const std::string& path);
  Input(const char* path) : Input(std::string(path)) {}
  Input(const std::filesystem::path& path) : Input(path.string()) {}

  /// Bytes that are not copied: they must stay as they are while in use. `owner`, if given, is held so long.
  static Input from_memory(std::span<const std::uint8_t> bytes, std::shared_ptr<const void> owner = {});

  /// `name` is for messages.
  static Input from_callbacks(InputCallbacks callbacks, std::string name = "the input");

  /// An rtsp, rtsps, http, https, udp or rtp URL, or "sdp://FILE" for the RTP streams that a file describes.
  /// Any other throws ErrorCode::invalid_argument. Nothing is opened yet, and name() hides passwords.
  static Input from_url(const std::string& url, const UrlOptions& options = {});

  /// What messages call the input.
  const std::string& name() const noexcept { return name_; }

  /// The file's name, or "-". Empty for every other kind of input.
  const std::string& path() const noexcept { return path_; }

 private:
  friend struct detail::InputAccess;
  Input() = default;

  std::string name_;
  std::string path_;
  std::function<std::unique_ptr<detail::ByteSource>()> open_;
  std::string url_;
  UrlOptions url_options_;
};

}  // namespace cuvio
