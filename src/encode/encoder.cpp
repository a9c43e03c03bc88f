#include "cuvio/encoder.hpp"

#include <map>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/process.hpp"
#include "base/trace.hpp"
#include "context/context_state.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"
#include "encode/encoder_access.hpp"
#include "encode/libavcodec/choice.hpp"
#include "encode/session.hpp"

namespace cuvio {

using namespace detail;

namespace {

/// Brings frames into the format, colour and memory that a session takes.
class InputConverter {
 public:
  InputConverter(const EncodeSettings& settings, const EncodeSession& session)
      : context_(settings.context),
        stream_(context_),
        uploads_(context_),
        format_(session.input_format()),
        color_(session.track().video.appearance.color),
        recolor_(color_ != settings.video.appearance.color),
        upload_(!session.takes_host_frames()) {}

  Frame convert(Frame frame) {
    if (frame.format() != format_ || recolor_) frame = transform_for(frame.format()).apply(frame, stream_);
    if (!upload_ || frame.memory() == Memory::device) return frame;
    Frame uploaded = uploads_.acquire(format_, frame.width(), frame.height());
    copy(frame, uploaded, stream_);
    return uploaded;
  }

 private:
  const Transform& transform_for(PixelFormat source) {
    if (transform_ && source == source_) return *transform_;
    TransformOptions options{.format = format_, .upright = false, .tone_map = ToneMap::off};
    // Between two YUV formats the samples keep their meaning, whatever a frame's tags say.
    if (!lacks_chroma_planes(format_) && (recolor_ || lacks_chroma_planes(source))) {
      options.matrix = color_.matrix;
      options.range = color_.range;
    }
    source_ = source;
    return transform_.emplace(context_, options);
  }

  Context context_;
  Stream stream_;
  FramePool uploads_;
  PixelFormat format_;
  Color color_;
  bool recolor_;
  bool upload_;
  PixelFormat source_;
  std::optional<Transform> transform_;
};

/// Gives frames rising timestamps in the encoder's time base, and packets their frames' durations.
class Timing {
 public:
  explicit Timing(const EncodeSettings& settings)
      : time_base_(settings.time_base), frame_time_(settings.video.frame_rate.inverse()) {}

  void stamp(Frame& frame) {
    const bool timed = frame.pts != no_timestamp && frame.time_base.known();
    std::int64_t pts = timed ? rescale(frame.pts, frame.time_base, time_base_) : no_timestamp;
    if (!timed) {
      // Counted from the last timed frame, so that rounding does not add up.
      pts = last_ == no_timestamp ? 0 : anchor_ + rescale(++since_anchor_, frame_time_, time_base_);
    }
    if (last_ != no_timestamp) pts = std::max(pts, last_ + 1);
    if (timed) {
      anchor_ = pts;
      since_anchor_ = 0;
    }
    const bool has_duration = frame.duration > 0 && frame.time_base.known();
    frame.duration =
        std::max<std::int64_t>(1, has_duration ? rescale(frame.duration, frame.time_base, time_base_)
                                               : rescale(1, frame_time_, time_base_));
    frame.pts = last_ = pts;
    frame.time_base = time_base_;
    durations_.emplace(pts, frame.duration);
  }

  void stamp(Packet& packet) {
    packet.time_base = time_base_;
    if (const auto entry = durations_.extract(packet.pts)) packet.duration = entry.mapped();
  }

 private:
  Rational time_base_;
  Rational frame_time_;
  std::int64_t last_ = no_timestamp;
  std::int64_t anchor_ = 0;
  std::int64_t since_anchor_ = 0;
  std::map<std::int64_t, std::int64_t> durations_;
};

std::unique_ptr<EncodeSession> open_named(const EncodeSettings& settings, const EncoderOptions& options) {
  codec_asked_for(options);
  const bool on_gpu = takes_cuda_frames(find_encoder(options.encoder));
  if (options.backend == (on_gpu ? Backend::software : Backend::hardware)) {
    fail(ErrorCode::invalid_argument, "{} is a {} encoder, which the back end asked for rules out",
         options.encoder, on_gpu ? "hardware" : "software");
  }
  return open_libavcodec(settings, options.encoder);
}

/// Why a job that leaves the choice open is not one for NVENC, even where that works; empty if it is.
std::string reason_for_software(const EncodeSettings& settings, Codec codec) {
  if (!settings.compression.libavcodec_options.empty()) return "options for libavcodec were given";
  const bool interlaced = settings.video.appearance.field_order != FieldOrder::progressive;
  if (interlaced && codec == Codec::h264 && avcodec_find_encoder_by_name("libx264") != nullptr) {
    return "NVENC would not mark the video as interlaced; deinterlace it, or ask for NVENC";
  }
  return "";
}

std::unique_ptr<EncodeSession> open_session(const EncodeSettings& settings, const EncoderOptions& options,
                                            std::string& fallback_reason) {
  if (!options.encoder.empty()) return open_named(settings, options);
  const Codec codec = options.codec.value_or(Codec::h264);
  if (options.backend == Backend::software) return open_libavcodec(settings, codec);
  if (options.backend == Backend::automatic) fallback_reason = reason_for_software(settings, codec);
  try {
    if (fallback_reason.empty()) return open_nvenc(settings, codec);
  } catch (const Error& error) {
    if (options.backend == Backend::hardware || error.code() == ErrorCode::context_lost) throw;
    fallback_reason = error.what();
  }
  std::unique_ptr<EncodeSession> session = open_libavcodec(settings, codec);
  // With no GPU at all, that has been said already.
  log(settings.context.is_gpu() ? LogLevel::notice : LogLevel::debug, "encoding with {}: {}",
      session->backend().name, fallback_reason);
  return session;
}

}  // namespace

class Encoder::Impl {
 public:
  Impl(const VideoDescription& video, const EncoderOptions& options)
      : settings_(settings_for(video, options)),
        session_(open_session(settings_, options, fallback_reason_)),
        converter_(settings_, *session_),
        timing_(settings_) {}

  const EncodeSession& session() const noexcept { return *session_; }
  const Context& context() const noexcept { return settings_.context; }

  BackendInfo backend() const {
    BackendInfo info = session_->backend();
    info.fallback_reason = fallback_reason_;
    return info;
  }

  void send(const Frame& source) {
    require_running();
    const VideoDescription& video = settings_.video;
    if (source.width() != video.width || source.height() != video.height) {
      fail(ErrorCode::invalid_argument, "the frame is {}x{} and the encoder {}x{}; use a Transform",
           source.width(), source.height(), video.width, video.height);
    }
    if (source.memory() == Memory::device) require_same_context(source.context(), context(), "the frame");
    const TraceRange range("encode");
    Frame frame = converter_.convert(source);
    timing_.stamp(frame);
    frame.key_frame = std::exchange(key_frame_requested_, false);
    frame.damaged = false;
    or_break([&] { session_->send(frame, packets_); });
  }

  bool flush_some() {
    if (flushed_) return false;
    require_running();
    or_break([&] { flushed_ = !session_->flush_some(packets_); });
    return !flushed_;
  }

  std::optional<Packet> receive() {
    if (packets_.empty()) return std::nullopt;
    Packet packet = std::move(packets_.front());
    packets_.pop_front();
    timing_.stamp(packet);
    return packet;
  }

  void request_key_frame() noexcept { key_frame_requested_ = true; }

  void set_bitrate(std::int64_t bits_per_second) {
    require_running();
    validate_bitrate("bitrate", bits_per_second);
    if (settings_.rates.average == 0) {
      fail(ErrorCode::invalid_argument, "only an encoder that was opened with a bitrate can change it");
    }
    session_->set_rates(settings_.rates.with_average(bits_per_second), packets_);
  }

  HomeProcess home;

 private:
  void require_running() const {
    home.require("an Encoder");
    if (failure_) std::rethrow_exception(failure_);
    if (flushed_) fail(ErrorCode::invalid_argument, "the encoder has been flushed; open another");
  }

  /// A session that fails may have lost a frame, so it is not used again.
  template <class Work>
  void or_break(Work&& work) {
    try {
      work();
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  EncodeSettings settings_;
  std::string fallback_reason_;
  std::unique_ptr<EncodeSession> session_;
  InputConverter converter_;
  Timing timing_;
  PacketQueue packets_;
  bool key_frame_requested_ = false;
  bool flushed_ = false;
  std::exception_ptr failure_;
};

Encoder::Encoder(const VideoDescription& video, const EncoderOptions& options)
    : impl_(std::make_unique<Impl>(video, options)) {}

Encoder::~Encoder() { abandon_if_forked(impl_); }
Encoder::Encoder(Encoder&& other) noexcept = default;

Encoder& Encoder::operator=(Encoder&& other) noexcept {
  abandon_if_forked(impl_);
  impl_ = std::move(other.impl_);
  return *this;
}

void Encoder::send(const Frame& frame) { impl_->send(frame); }

void Encoder::flush() {
  while (impl_->flush_some()) {
  }
}

bool EncoderAccess::flush_some(Encoder& encoder) { return encoder.impl_->flush_some(); }

std::optional<Packet> Encoder::receive() { return impl_->receive(); }
void Encoder::request_key_frame() { impl_->request_key_frame(); }
void Encoder::set_bitrate(std::int64_t bits_per_second) { impl_->set_bitrate(bits_per_second); }

const Track& Encoder::track() const noexcept { return impl_->session().track(); }
PixelFormat Encoder::input_format() const noexcept { return impl_->session().input_format(); }
const Context& Encoder::context() const noexcept { return impl_->context(); }
BackendInfo Encoder::backend() const { return impl_->backend(); }

}  // namespace cuvio
