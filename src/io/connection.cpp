#include "io/connection.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/fail.hpp"
#include "base/url.hpp"

namespace cuvio {
namespace detail {
namespace {

struct Scheme {
  std::string_view name;
  const char* protocols;  // All that it may open.
  std::string_view container;
};

constexpr std::array schemes{Scheme{"rtmp", "rtmp,tcp", "flv"}, Scheme{"rtmps", "rtmps,tls,tcp", "flv"},
                             Scheme{"srt", "srt", "mpegts"}, Scheme{"udp", "udp", "mpegts"},
                             Scheme{"tcp", "tcp", "mpegts"}};

constexpr int datagram_bytes = 7 * 188;  // The most packets of MPEG-TS that fit Ethernet's frame.

const Scheme* find_scheme(std::string_view url) {
  const auto* const found = std::ranges::find(schemes, scheme_of(url), &Scheme::name);
  return found != schemes.end() ? found : nullptr;
}

/// FFmpeg prints an SRT URL when it fails, so the secret parameters are given to it as options instead.
std::string with_secrets_moved(std::string url, AvDictionary& options) {
  for (const std::string key : {"passphrase", "streamid"}) {
    const std::size_t before = std::min(url.find('?' + key + '='), url.find('&' + key + '='));
    if (before == std::string::npos) continue;
    const std::size_t value = before + key.size() + 2;
    const std::size_t end = std::min(url.find('&', value), url.size());
    options.set(key, unescaped(std::string_view(url).substr(value, end - value)));
    url.erase(before + 1, end - before);
  }
  return url;
}

bool has_user(std::string_view url) {
  url.remove_prefix(url.find("://") + 3);
  return url.substr(0, url.find_first_of("/?")).find('@') != std::string_view::npos;
}

}  // namespace

std::string_view container_for_url(const std::string& url) { return find_scheme(url)->container; }

Connection::Connection(const std::string& url, const SendOptions& options)
    : timeout_seconds_(options.timeout_seconds),
      is_srt_(scheme_of(url) == "srt"),
      silence_(timeout_seconds_) {
  const Scheme& scheme = *find_scheme(url);
  if (!options.ca_file.empty() && access(options.ca_file.c_str(), R_OK) != 0)
    fail(ErrorCode::io, "cannot read the certificates in {}", options.ca_file);
  AvDictionary settings;
  settings.set("protocol_whitelist", scheme.protocols);
  settings.set("tls_verify", options.verify_certificate ? "1" : "0");
  if (!options.ca_file.empty()) settings.set("ca_file", options.ca_file);
  settings.set("pkt_size", std::to_string(datagram_bytes));
  settings.set("tcp_nodelay", "1");
  const std::string plain = is_srt_ ? with_secrets_moved(url, settings) : url;
  const AVIOInterruptCB callback{should_stop, this};
  const int status = avio_open2(&io_, plain.c_str(), AVIO_FLAG_WRITE, &callback, settings.address());
  if (status >= 0) return;
  if (status == AVERROR_PROTOCOL_NOT_FOUND)
    fail(ErrorCode::unsupported, "this FFmpeg was built without the protocol {}", scheme.name);
  if (silence_.has_run_out())
    fail(ErrorCode::timed_out, "timed out: no answer has come within {:g} s", timeout_seconds_);
  // That is all that FFmpeg says about any of these.
  const bool is_vague = status == AVERROR(EIO) || status == AVERROR_UNKNOWN || status == AVERROR(EPERM);
  const char* const causes = scheme.name == "rtmps"
                                 ? "the host is unknown, is not trusted, or refuses the stream"
                                 : "the host is unknown, does not answer, or refuses the stream";
  throw Error(ErrorCode::io, "cannot connect: " + (is_vague ? causes : av_error_text(status)), status);
}

Connection::~Connection() {
  cancel_in(0);
  avio_closep(&io_);
}

void Connection::write(std::span<const std::uint8_t> bytes) {
  // In parts, so that a slow peer is not taken for a stalled one.
  constexpr std::size_t part_bytes = 16 * datagram_bytes;
  while (!bytes.empty() && io_->error == 0) {
    const std::size_t count = std::min(bytes.size(), part_bytes);
    silence_.restart();
    avio_write(io_, bytes.data(), static_cast<int>(count));
    avio_flush(io_);
    bytes = bytes.subspan(count);
  }
  if (io_->error == 0) return;
  if (is_cancelled()) fail(ErrorCode::cancelled, "stopped while its peer took no more");
  if (silence_.has_run_out())
    fail(ErrorCode::timed_out, "timed out: its peer has taken nothing for {:g} s", timeout_seconds_);
  throw Error(ErrorCode::io, "the connection was lost: " + av_error_text(io_->error), io_->error);
}

void Connection::close() {
  // An SRT receiver holds packets for its latency, 120 ms by default, and drops them if the sender leaves.
  if (is_srt_) std::this_thread::sleep_for(std::chrono::milliseconds(400));
  silence_.restart();
  avio_closep(&io_);
}

void Connection::cancel_in(double seconds) noexcept {
  deadline_ = std::min(deadline_.load(), SilenceTimer::now() + seconds);
}

int Connection::should_stop(void* self) noexcept {
  const auto& connection = *static_cast<const Connection*>(self);
  return connection.is_cancelled() || connection.silence_.has_run_out() ? 1 : 0;
}

}  // namespace detail

Output Output::to_url(const std::string& url, const SendOptions& options) {
  using namespace detail;
  Output output;
  output.name_ = without_secrets(url);
  const auto refuse = [&](std::string_view reason) {
    fail(ErrorCode::invalid_argument, "{}: {}", output.name_, reason);
  };
  const Scheme* const scheme = find_scheme(url);
  if (scheme == nullptr) {
    std::string known;
    for (const Scheme& each : schemes) known += fmt::format("{}{}://", known.empty() ? "" : ", ", each.name);
    refuse("an output's URL must begin with one of " + known);
  }
  if (has_unescaped_password(url)) refuse("in a password, write / as %2F, ? as %3F and # as %23");
  if (scheme->container != "flv" && has_user(url)) refuse("only RTMP takes a user name and a password");
  // FFmpeg would take what follows for options of another library, and print it.
  if (url.find(' ') != std::string::npos) refuse("in a URL, write a space as %20");
  if (!(options.timeout_seconds >= 0)) refuse("the time-out must be a number of seconds, or 0 for none");
  if (!(options.max_delay_seconds > 0)) refuse("the longest delay must be more than 0 s");
  output.url_ = std::string(scheme->name) + url.substr(scheme->name.size());
  output.send_options_ = options;
  return output;
}

}  // namespace cuvio
