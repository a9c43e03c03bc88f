#pragma once

// Servers for the tests of network input. All of them listen on 127.0.0.1 only, at a free port.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace cuvio::test {

class Socket {
 public:
  /// Of type SOCK_STREAM or SOCK_DGRAM, bound to a port; 0 takes a free one.
  static Socket bound(int type, int port = 0);
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  ~Socket();
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&&) = delete;

  int descriptor() const { return descriptor_; }
  int port() const;

  bool connect(int port) const;

  /// False if the other side has gone.
  bool send(const std::string& bytes) const;

  /// The lines of an HTTP or RTSP request. Empty once the other side has closed.
  std::string receive_request() const;

  /// Makes closing reset the connection, as a server that crashes does.
  void reset_on_close() const;

 private:
  int descriptor_;
};

/// An even port that is free for UDP, as is the next.
int free_udp_port();

/// A count that threads wait for.
class Counter {
 public:
  void raise_to(int value);
  int value() const;

  /// False if it is not reached within a minute.
  bool wait_for(int value) const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable raised_;
  int value_ = 0;
};

/// Runs `serve` for each TCP connection, on a thread of its own.
class Server {
 public:
  explicit Server(std::function<void(const Socket&)> serve);
  ~Server();

  int port() const { return listener_.port(); }
  std::string url(const std::string& scheme, const std::string& path, const std::string& user = "") const;

  Counter connections;

 private:
  Socket listener_;
  std::mutex mutex_;
  std::list<Socket> open_;
  std::vector<std::jthread> threads_;
  std::thread acceptor_;
};

/// Keeps a connection open, and says nothing.
void stay_silent(const Socket& client);

/// Answers one HTTP request with a file of the folder, or the range that is asked for. With `cut_at` it
/// closes the connection at that byte of the file.
void serve_file(const Socket& client, const std::string& folder, std::size_t cut_at = std::string::npos);

/// Sends the parts of a live stream, each when `allowed` has passed its number.
class Broadcast {
 public:
  explicit Broadcast(std::vector<std::string> parts) : parts_(std::move(parts)) {}

  void allow_all() { allowed.raise_to(static_cast<int>(parts_.size())); }

  /// As an HTTP response of no stated length.
  void serve_http(const Socket& client) const;

  /// As a camera: the parts are H.264 frames at 25 fps, and each comes with its G.711 sound.
  void serve_rtsp(const Socket& client);

  Counter allowed;
  Counter teardowns;
  std::atomic<bool> offers_tcp{true};
  std::atomic<bool> used_udp{false};

 private:
  std::vector<std::string> parts_;
};

/// The RTP packets of one H.264 frame, whose NAL units must be small.
std::vector<std::string> rtp_packets_of(const std::string& frame, int number, int& sequence);

std::string rtp_header(int payload_type, int sequence, int timestamp, bool ends_frame = false);

}  // namespace cuvio::test
