#include "io/loopback.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <utility>

#include "support/files.hpp"

namespace cuvio::test {
namespace {

constexpr auto nowhere = std::string::npos;

sockaddr_in loopback(int port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return address;
}

/// The number that follows `label`; 0 if there is none.
int number_after(const std::string& text, const std::string& label) {
  const std::size_t at = text.find(label);
  return at == nowhere ? 0 : std::stoi(text.substr(at + label.size()));
}

bool has_bytes_soon(const Socket& socket) {
  pollfd wait{socket.descriptor(), POLLIN, 0};
  return poll(&wait, 1, 2) > 0;
}

/// A camera's side of one RTSP connection.
class RtspSession {
 public:
  RtspSession(const Socket& client, bool offers_tcp) : client_(client), offers_tcp_(offers_tcp) {}

  bool is_playing() const { return is_playing_; }
  bool uses_udp() const { return !datagrams_.empty(); }

  void answer(const std::string& request) {
    std::string status = "200 OK";
    std::string rest = "\r\n";
    if (request.starts_with("DESCRIBE")) {
      const std::string description =
          "v=0\r\nc=IN IP4 127.0.0.1\r\n"
          "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"
          "m=audio 0 RTP/AVP 0\r\na=control:audio\r\n";
      rest = fmt::format("Content-Length: {}\r\n\r\n{}", description.size(), description);
    } else if (request.starts_with("SETUP") && request.find("interleaved=") == nowhere) {
      const int port = number_after(request, "client_port=");
      datagrams_.push_back(Socket::bound(SOCK_DGRAM));
      datagrams_.back().connect(port);
      rest = fmt::format("Transport: RTP/AVP;unicast;client_port={}-{};server_port={}-{}\r\n\r\n", port,
                         port + 1, datagrams_.back().port(), datagrams_.back().port());
    } else if (request.starts_with("SETUP")) {
      const int channel = number_after(request, "interleaved=");
      if (!offers_tcp_) status = "461 Unsupported Transport";
      rest = fmt::format("Transport: RTP/AVP/TCP;unicast;interleaved={}-{}\r\n\r\n", channel, channel + 1);
    }
    is_playing_ = is_playing_ || request.starts_with("PLAY");
    client_.send(fmt::format("RTSP/1.0 {}\r\nCSeq: {}\r\nSession: 1\r\n{}", status,
                             number_after(request, "CSeq:"), rest));
  }

  void send_frame(const std::string& frame, int number) {
    constexpr int samples = 8000 / 25;
    send(1, rtp_header(0, number + 1, (number + 1) * samples) + std::string(samples, '\x55'));
    for (const std::string& packet : rtp_packets_of(frame, number, sequence_)) send(0, packet);
  }

 private:
  void send(int track, const std::string& packet) const {
    if (uses_udp()) return static_cast<void>(datagrams_.at(track).send(packet));
    const auto size = static_cast<unsigned>(packet.size());
    client_.send(std::string{'$', static_cast<char>(2 * track), static_cast<char>(size >> 8),
                             static_cast<char>(size)} +
                 packet);
  }

  const Socket& client_;
  bool offers_tcp_;
  bool is_playing_ = false;
  std::vector<Socket> datagrams_;
  int sequence_ = 1;
};

}  // namespace

Socket Socket::bound(int type, int port) {
  Socket made(socket(AF_INET, type | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(port);
  if (bind(made.descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw std::runtime_error("cannot bind a socket");
  return made;
}

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Socket::Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

int Socket::port() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  getsockname(descriptor_, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

bool Socket::connect(int port) const {
  const sockaddr_in address = loopback(port);
  return ::connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool Socket::send(const std::string& bytes) const {
  return ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
}

std::string Socket::receive_request() const {
  std::string request;
  for (char letter = 0; !request.ends_with("\r\n\r\n"); request += letter) {
    if (recv(descriptor_, &letter, 1, 0) != 1) return "";
  }
  return request;
}

void Socket::reset_on_close() const {
  const linger at_once{1, 0};
  setsockopt(descriptor_, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

int free_udp_port() {
  for (;;) {
    const Socket first = Socket::bound(SOCK_DGRAM);
    try {
      if (first.port() % 2 == 0) return Socket::bound(SOCK_DGRAM, first.port() + 1).port() - 1;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
}

void Counter::raise_to(int value) {
  const std::lock_guard lock(mutex_);
  value_ = std::max(value_, value);
  raised_.notify_all();
}

int Counter::value() const {
  const std::lock_guard lock(mutex_);
  return value_;
}

bool Counter::wait_for(int value) const {
  std::unique_lock lock(mutex_);
  return raised_.wait_for(lock, std::chrono::minutes(1), [&] { return value_ >= value; });
}

Server::Server(std::function<void(const Socket&)> serve) : listener_(Socket::bound(SOCK_STREAM)) {
  listen(listener_.descriptor(), 16);
  acceptor_ = std::thread([this, serve = std::move(serve)] {
    for (int client = 0; (client = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      const int on = 1;
      setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      const std::lock_guard lock(mutex_);
      connections.raise_to(static_cast<int>(threads_.size()) + 1);
      threads_.emplace_back([this, serve, socket = open_.emplace(open_.end(), client)] {
        serve(*socket);
        const std::lock_guard closing(mutex_);
        open_.erase(socket);
      });
    }
  });
}

Server::~Server() {
  shutdown(listener_.descriptor(), SHUT_RDWR);
  acceptor_.join();
  const std::lock_guard lock(mutex_);
  for (const Socket& client : open_) shutdown(client.descriptor(), SHUT_RDWR);
}

std::string Server::url(const std::string& scheme, const std::string& path, const std::string& user) const {
  return fmt::format("{}://{}{}127.0.0.1:{}/{}", scheme, user, user.empty() ? "" : "@", port(), path);
}

void stay_silent(const Socket& client) {
  while (!client.receive_request().empty()) continue;
}

void serve_file(const Socket& client, const std::string& folder, std::size_t cut_at) {
  const std::string request = client.receive_request();
  if (request.empty()) return;
  const std::string path = folder + split(split(request, ' ').at(1), '?').at(0);
  if (!std::filesystem::is_regular_file(path))
    return static_cast<void>(client.send("HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n"));
  const std::string bytes = read_file(path);
  const std::size_t start = std::min<std::size_t>(number_after(request, "Range: bytes="), bytes.size());
  client.send(
      fmt::format("HTTP/1.1 206 Partial Content\r\nConnection: close\r\nContent-Length: {}\r\n"
                  "Content-Range: bytes {}-{}/{}\r\n\r\n{}",
                  bytes.size() - start, start, bytes.size() - 1, bytes.size(),
                  bytes.substr(start, std::max(cut_at, start) - start)));
}

void Broadcast::serve_http(const Socket& client) const {
  client.receive_request();
  client.send("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n");
  for (int sent = 0; sent < std::ssize(parts_);) {
    if (sent < allowed.value()) {
      client.send(parts_[sent++]);
    } else if (has_bytes_soon(client)) {
      return;  // The client has left.
    }
  }
}

void Broadcast::serve_rtsp(const Socket& client) {
  RtspSession session(client, offers_tcp);
  for (int sent = 0;;) {
    if (has_bytes_soon(client)) {
      const std::string request = client.receive_request();
      if (request.empty()) return;
      if (request.starts_with("TEARDOWN")) return teardowns.raise_to(teardowns.value() + 1);
      session.answer(request);
      used_udp = session.uses_udp();
    } else if (session.is_playing() && sent < std::min<int>(allowed.value(), parts_.size())) {
      session.send_frame(parts_[sent], sent);
      ++sent;
    }
  }
}

std::string rtp_header(int payload_type, int sequence, int timestamp, bool ends_frame) {
  const auto byte = [](int value, int shift = 0) { return static_cast<char>(value >> shift); };
  return {byte(0x80),
          byte(payload_type | (ends_frame ? 0x80 : 0)),
          byte(sequence, 8),
          byte(sequence),
          byte(timestamp, 24),
          byte(timestamp, 16),
          byte(timestamp, 8),
          byte(timestamp),
          0,
          0,
          1,
          byte(payload_type)};
}

std::vector<std::string> rtp_packets_of(const std::string& frame, int number, int& sequence) {
  const std::string start_code("\0\0\1", 3);
  std::vector<std::string> packets;
  for (std::size_t at = frame.find(start_code); at != nowhere;) {
    const std::size_t start = at + start_code.size();
    at = frame.find(start_code, start);
    const std::size_t end = frame.find_last_not_of('\0', at) + 1;
    packets.push_back(rtp_header(96, sequence++, (number + 1) * 90000 / 25, at == nowhere) +
                      frame.substr(start, end - start));
  }
  return packets;
}

}  // namespace cuvio::test
