// Reads a network stream through FFmpeg's protocols. The stream may never lead to a local file.

extern "C" {
#include <libavutil/opt.h>
}

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/url.hpp"
#include "demux/av_reader.hpp"
#include "io/byte_source.hpp"
#include "io/silence.hpp"

namespace cuvio {
namespace detail {
namespace {

struct Scheme {
  std::string_view name;
  const char* protocols;  // All that it may open.
  bool is_byte_stream;    // Else its demuxer has sockets of its own.
};

constexpr const char* web_protocols = "http,https,httpproxy,tcp,tls,crypto,data";
constexpr std::array schemes{
    Scheme{"rtsp", "tcp,rtp,udp", false}, Scheme{"rtsps", "tcp,tls,httpproxy", false},
    Scheme{"http", web_protocols, true},  Scheme{"https", web_protocols, true},
    Scheme{"udp", "udp", true},           Scheme{"rtp", "rtp,udp", false},
    Scheme{"sdp", "rtp,udp", true}};

// Opening may go on for this long beyond the time-out, while data comes in that makes no packet.
constexpr double longest_probe_seconds = 30;

// Datagrams that find no room are lost. The system caps the socket's share at net.core.rmem_max.
constexpr int socket_buffer_bytes = 8 << 20;
constexpr int udp_queue_bytes = 32 << 20;

const Scheme* find_scheme(std::string_view url) {
  const std::string name = scheme_of(url);
  const auto* const found = std::ranges::find(schemes, name, &Scheme::name);
  return found != schemes.end() ? found : nullptr;
}

void close_io(AVIOContext** io) { avio_closep(io); }

bool rtsp_can_verify_certificates() {
  const AVInputFormat* const rtsp = av_find_input_format("rtsp");
  const AVClass* options = rtsp != nullptr ? rtsp->priv_class : nullptr;
  return av_opt_find(static_cast<void*>(&options), "tls_verify", nullptr, 0, AV_OPT_SEARCH_FAKE_OBJ) !=
         nullptr;
}

/// A TLS library that travels with the package does not know where this system keeps its certificates.
/// Null leaves that to the library.
const char* system_certificates() {
#ifdef CUVIO_BUNDLED_TLS
  if (std::getenv("SSL_CERT_FILE") != nullptr || std::getenv("SSL_CERT_DIR") != nullptr) return nullptr;
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
#endif
  return nullptr;
}

class UrlReader : public AvReader {
 public:
  explicit UrlReader(const Input& input)
      : name_(input.name()),
        url_(InputAccess::url(input)),
        options_(InputAccess::url_options(input)),
        scheme_(*find_scheme(url_)),
        silence_(options_.timeout_seconds) {}

  void start_waiting() noexcept override { silence_.restart(); }
  bool seekable() const noexcept override { return is_seekable_; }
  bool live() const noexcept override { return is_live_; }

 private:
  std::string connect(AVFormatContext& container, AvDictionary& options) override {
    silence_.restart();
    io_.reset();
    bytes_seen_ = 0;
    failed_part_ = 0;
    has_heard_ = is_playlist_ = false;
    probing_until_ = SilenceTimer::now() + longest_probe_seconds;
    if (scheme_.name == "rtsps" && options_.verify_certificate && !rtsp_can_verify_certificates()) {
      fail(ErrorCode::unsupported,
           "this FFmpeg cannot verify the certificate of an RTSPS server; use a newer one, or do without");
    }
    if (!options_.ca_file.empty() && access(options_.ca_file.c_str(), R_OK) != 0)
      fail(ErrorCode::io, "cannot read the certificates in {}", options_.ca_file);
    options.set("protocol_whitelist", scheme_.protocols);
    set_demuxer_options(options);
    if (scheme_.is_byte_stream) container.pb = open_bytes();
    if (scheme_.name == "sdp") container.iformat = av_find_input_format("sdp");
    is_live_ = !io_ || scheme_.name == "sdp" || avio_size(io_.get()) <= 0;
    is_seekable_ = !is_live_ && (io_->seekable & AVIO_SEEKABLE_NORMAL) != 0;
    return url_;
  }

  void set_demuxer_options(AvDictionary& options) const {
    set_tls_options(options);
    options.set("buffer_size", std::to_string(socket_buffer_bytes));
    if (options_.rtsp_transport == RtspTransport::tcp) options.set("rtsp_transport", "tcp");
    if (options_.rtsp_transport == RtspTransport::udp) options.set("rtsp_transport", "udp+udp_multicast");
    if (scheme_.name == "rtsp") options.set("rtsp_flags", "prefer_tcp");
    // FFmpeg's own time-outs are switched off, so that there is one for all protocols.
    if (scheme_.name == "sdp" || scheme_.name == "rtp") options.set("listen_timeout", "0");
    // After this many reloads with no news it would take a live playlist for finished.
    for (const char* count : {"max_reload", "m3u8_hold_counters"}) options.set(count, "1000000000");
    // With one request at a time, the last to fail tells whether a playlist was read to its end.
    options.set("http_multiple", "0");
  }

  void set_tls_options(AvDictionary& options) const {
    options.set("tls_verify", options_.verify_certificate ? "1" : "0");
    const char* const trusted = options_.ca_file.empty() ? system_certificates() : options_.ca_file.c_str();
    if (trusted != nullptr) options.set("ca_file", trusted);
  }

  int open_remote(const char* url, AVIOContext** io, AvDictionary& options) {
    set_tls_options(options);
    options.set("timeout", "0");
    return open_io(url, io, options);
  }

  AVIOContext* open_bytes() {
    const bool is_file = scheme_.name == "sdp";
    AvDictionary options;
    options.set("protocol_whitelist", is_file ? "file" : scheme_.protocols);
    if (scheme_.name == "udp") {
      options.set("buffer_size", std::to_string(socket_buffer_bytes));
      options.set("fifo_size", std::to_string(udp_queue_bytes / 188));
      options.set("overrun_nonfatal", "1");
    }
    const std::string url = is_file ? "file:" + url_.substr(std::string_view("sdp://").size()) : url_;
    AVIOContext* io = nullptr;
    const int status = open_remote(url.c_str(), &io, options);
    io_.reset(io);
    rethrow_failure();
    if (status < 0) throw cannot_open(status);
    return io;
  }

  int open_part(const char* url, AVIOContext** io, AvDictionary& options) override {
    if (protocol_of(url) == "file")
      fail(ErrorCode::unsupported, "it names a local file, which a remote playlist never opens");
    const int status = open_remote(url, io, options);
    if (status == AVERROR_EXIT) return status;
    if (status < 0 && failed_part_ == 0 && !is_opening())
      log(LogLevel::warning, "{}: cannot fetch {}: {}", name_, without_secrets(url), av_error_text(status));
    failed_part_ = std::min(status, 0);
    if (status >= 0) on_opening_progress();
    return status;
  }

  Error cannot_open(int status) const {
    std::string reason = av_error_text(status);
    // That is all that FFmpeg says about either.
    if (status == AVERROR(EIO)) {
      const bool may_verify =
          options_.verify_certificate && (scheme_.name.ends_with('s') || failed_part_ != 0);
      reason = may_verify ? "the host is unknown, or its certificate is not trusted"
                          : "the host is unknown, or it broke the connection off";
    }
    if (status == AVERROR_EOF) reason = "the server closed the connection";
    if (status == AVERROR_HTTP_UNAUTHORIZED) reason = "the server wants another user name or password";
    if (status == AVERROR(EPROTONOSUPPORT)) reason = "the server does not offer that RTSP transport";
    return {status == AVERROR(ETIMEDOUT) ? ErrorCode::timed_out : ErrorCode::io, "cannot open it: " + reason,
            status};
  }

  void explain_refusal(int status) override {
    if (status >= 0) return;
    if (failed_part_ != 0) throw cannot_open(failed_part_);
    if (scheme_.name == "rtp" && status == AVERROR_INVALIDDATA) {
      fail(ErrorCode::unsupported, "its RTP packets need their description; give the URL sdp://FILE instead");
    }
    if (!io_ && status != AVERROR_INVALIDDATA) throw cannot_open(status);
    if (const int loss = connection_loss(status); loss < 0) throw cannot_open(loss);
  }

  void on_header(const AVFormatContext& container) override {
    is_playlist_ = is_playlist(*container.iformat);
    if (!is_playlist_) return;
    is_seekable_ = false;
    is_live_ = container.duration <= 0;
    streams_ = &container;
  }

  /// The error by which the connection has ended; 0 if the status is the stream's end or only damage.
  int connection_loss(int status) const {
    if (is_playlist_) return status == AVERROR_EOF ? failed_part_ : 0;
    if (!io_ || scheme_.name == "sdp")
      return status == AVERROR_EOF || status == AVERROR_INVALIDDATA || status == AVERROR(EAGAIN) ? 0 : status;
    return has_ended_by_closing() ? 0 : io_->error;
  }

  /// A response of no stated length ends when the server closes it, which FFmpeg reports as an error.
  bool has_ended_by_closing() const { return io_ && is_live_ && !is_playlist_ && io_->error == AVERROR(EIO); }

  int on_read(int status, const AVPacket& packet) override {
    if (status >= 0) {
      if (is_playlist_ && is_live_ && packet.dts != AV_NOPTS_VALUE) {
        const AVRational time_base = streams_->streams[packet.stream_index]->time_base;
        silence_.allow_for(static_cast<double>(packet.dts) * av_q2d(time_base));
      }
      return status;
    }
    if (const int loss = connection_loss(status); loss < 0)
      break_off({ErrorCode::io, "the connection was lost: " + av_error_text(loss), loss});
    return has_ended_by_closing() ? AVERROR_EOF : status;
  }

  void on_poll() override {
    const std::int64_t bytes = io_ ? io_->bytes_read - std::exchange(bytes_seen_, io_->bytes_read) : 0;
    const bool has_news = take_news();
    if (bytes > 0 && is_seekable_) silence_.restart();
    if (bytes > 0 || has_news) on_opening_progress();
    count_stream_bytes(bytes, has_news);
    if (silence_.has_run_out()) {
      const bool is_waiting_for_answer = is_opening() && !has_heard_;
      const double seconds = options_.timeout_seconds;
      break_off({ErrorCode::timed_out,
                 is_waiting_for_answer ? fmt::format("timed out: nothing has come within {:g} s", seconds)
                                       : fmt::format("timed out: it has been silent for {:g} s", seconds),
                 AVERROR(ETIMEDOUT)});
    }
  }

  /// Opening is one long call of libavformat's, which reads many packets.
  void on_opening_progress() {
    has_heard_ = true;
    if (is_opening() && SilenceTimer::now() < probing_until_) silence_.restart();
  }

  const std::string name_;
  const std::string url_;
  const UrlOptions options_;
  const Scheme& scheme_;

  SilenceTimer silence_;
  double probing_until_ = 0;
  bool has_heard_ = false;
  std::int64_t bytes_seen_ = 0;
  int failed_part_ = 0;  // The status of the last part that a playlist named, if that could not be opened.

  bool is_live_ = true;
  bool is_seekable_ = false;
  bool is_playlist_ = false;
  const AVFormatContext* streams_ = nullptr;
  AvPtr<AVIOContext, close_io> io_;
};

}  // namespace

std::unique_ptr<AvReader> make_url_reader(const Input& input) { return std::make_unique<UrlReader>(input); }

}  // namespace detail

Input Input::from_url(const std::string& url, const UrlOptions& options) {
  using namespace detail;
  Input input;
  input.name_ = without_secrets(url);
  const Scheme* const scheme = find_scheme(url);
  if (scheme == nullptr) {
    std::string known;
    for (const Scheme& each : schemes) known += fmt::format("{}{}://", known.empty() ? "" : ", ", each.name);
    fail(ErrorCode::invalid_argument, "{}: a URL must begin with one of {}", input.name_, known);
  }
  if (scheme->name != "sdp" && has_unescaped_password(url)) {
    fail(ErrorCode::invalid_argument, "{}: in a password, write / as %2F, ? as %3F and # as %23",
         input.name_);
  }
  if (!(options.timeout_seconds >= 0))
    fail(ErrorCode::invalid_argument, "the time-out must be a number of seconds, or 0 for none");
  if (!(options.reconnect_seconds >= 0))
    fail(ErrorCode::invalid_argument, "the time to reconnect in must be a number of seconds, or 0 for none");
  input.url_ = std::string(scheme->name) + url.substr(scheme->name.size());
  input.url_options_ = options;
  return input;
}

}  // namespace cuvio
