#pragma once

#include <atomic>
#include <span>
#include <string>
#include <string_view>

#include "cuvio/output.hpp"
#include "ffmpeg/av.hpp"
#include "io/silence.hpp"

namespace cuvio::detail {

/// FFmpeg's name for the container that goes to the URL of an Output.
std::string_view container_for_url(const std::string& url);

/// The way to a network peer, through FFmpeg's protocols. Its errors do not name the URL.
class Connection {
 public:
  /// The URL is that of an Output.
  Connection(const std::string& url, const SendOptions& options);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// Waits until the system has taken the bytes, or throws ErrorCode::timed_out.
  void write(std::span<const std::uint8_t> bytes);

  /// Lets the peer have the last bytes, and tells it of the end.
  void close();

  /// After so long, waits throw ErrorCode::cancelled. The one member that is safe from any thread.
  void cancel_in(double seconds) noexcept;

 private:
  static int should_stop(void* self) noexcept;
  bool is_cancelled() const noexcept { return SilenceTimer::now() >= deadline_; }

  const double timeout_seconds_;
  const bool is_srt_;
  SilenceTimer silence_;
  std::atomic<double> deadline_ = INFINITY;
  AVIOContext* io_ = nullptr;
};

}  // namespace cuvio::detail
