#include "cuvio/encoder.hpp"

#include "base/fail.hpp"
#include "base/process.hpp"
#include "base/trace.hpp"
#include "context/context_state.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"
#include "encode/back_ends.hpp"
#include "encode/frame_times.hpp"
#include "encode/messages.hpp"
#include "encode/timing.hpp"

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

}  // namespace

class Encoder::Impl {
 public:
  Impl(const VideoDescription& video, const EncoderOptions& options)
      : settings_(settings_for(video, options)),
        opened_(open_session(settings_, options)),
        converter_(settings_, *opened_.session),
        timing_(settings_.time_base, settings_.video.frame_rate),
        track_(opened_.session->track()),
        messages_(track_),
        input_format_(opened_.session->input_format()),
        backend_(opened_.session->backend()) {
    backend_.fallback_reason = opened_.fallback_reason;
  }

  const Track& track() const noexcept { return track_; }
  PixelFormat input_format() const noexcept { return input_format_; }
  const Context& context() const noexcept { return settings_.context; }
  const BackendInfo& backend() const noexcept { return backend_; }

  void send(const Frame& source) {
    require_running();
    const VideoDescription& video = settings_.video;
    if (source.width() != video.width || source.height() != video.height) {
      fail(ErrorCode::invalid_argument, "the frame is {}x{} and the encoder {}x{}; use a Transform",
           source.width(), source.height(), video.width, video.height);
    }
    if (source.memory() == Memory::device) require_same_context(source.context(), context(), "the frame");
    validate_captions(source);
    const TraceRange range("encode");
    Frame frame = converter_.convert(source);
    timing_.stamp(frame);
    frame.key_frame = std::exchange(key_frame_requested_, false);
    frame.damaged = false;
    times_.add(frame.pts, frame.duration);
    messages_.take_from(sent_++, frame);
    or_break([&] { session().send(frame, packets_); });
  }

  bool flush_some() {
    if (flushed_) return false;
    require_sound();
    ending_ = true;
    or_break([&] { flushed_ = !opened_.session || !opened_.session->flush_some(packets_); });
    return !flushed_;
  }

  void drain() {
    require_running();
    if (!opened_.session) return;
    or_break([&] {
      opened_.session->poll(packets_);
      const bool holds_frames = stamped_ + std::ssize(packets_) < sent_;
      while (holds_frames && opened_.session->flush_some(packets_)) {
      }
      if (packets_.empty() && !holds_frames) return;
      // After a frame or two an encoder cannot tell how far it will reorder.
      if (!delay_)
        delay_ = std::max(opened_.session->reorder_delay(), may_reorder() ? usual_reorder_delay : 0);
      times_.keep_whole_delay();
      while (!packets_.empty()) drained_.push_back(next_stamped());
      if (!holds_frames) return;
      opened_.session.reset();
      first_in_session_ = stamped_ = sent_;
    });
  }

  std::optional<Packet> receive() {
    std::optional<Packet> packet;
    if (!drained_.empty()) {
      packet = std::move(drained_.front());
      drained_.pop_front();
      return packet;
    }
    if (packets_.empty() && opened_.session && !failure_ && !flushed_ && !home.left()) {
      or_break([&] { opened_.session->poll(packets_); });
    }
    if (packets_.empty()) return std::nullopt;
    if (!delay_) delay_ = opened_.session->reorder_delay();
    const bool more_frames_may_come = !ending_ && !failure_ && !settings_.stop.stop_requested();
    if (more_frames_may_come && !times_.can_stamp(*delay_)) return std::nullopt;
    or_break([&] { packet = next_stamped(); });
    return packet;
  }

  void request_key_frame() noexcept { key_frame_requested_ = true; }

  void set_bitrate(std::int64_t bits_per_second) {
    require_running();
    validate_bitrate("bitrate", bits_per_second);
    if (settings_.rates.average == 0) {
      fail(ErrorCode::invalid_argument, "only an encoder that was opened with a bitrate can change it");
    }
    const Rates rates = settings_.rates.with_average(bits_per_second);
    session().set_rates(rates, packets_);
    later_rates_ = rates;
  }

  HomeProcess home;

 private:
  static constexpr int usual_reorder_delay = 2;  // That of a pyramid of B-frames.

  bool may_reorder() const {
    const bool by_default = track_.codec == "h264" || track_.codec == "hevc";
    return !settings_.low_latency() && settings_.compression.b_frames.value_or(by_default ? 1 : 0) > 0;
  }

  /// After drain(), a new one is opened only once it is needed.
  EncodeSession& session() {
    if (opened_.session) return *opened_.session;
    EncodeSettings now = settings_;
    now.rates = later_rates_.value_or(now.rates);
    std::unique_ptr<EncodeSession> next = opened_.open_another(now);
    // Another bitrate may mean another level.
    if (later_rates_ && next->track().extradata != track_.extradata) {
      next.reset();
      next = opened_.open_another(settings_);
      next->set_rates(*later_rates_, packets_);
    }
    if (next->track().extradata != track_.extradata)
      fail(ErrorCode::unsupported, "{} cannot go on with the same headers after it was drained",
           backend_.name);
    opened_.session = std::move(next);
    return *opened_.session;
  }

  Packet next_stamped() {
    Packet packet = std::move(packets_.front());
    packets_.pop_front();
    packet.pts += first_in_session_;
    messages_.add_to(packet.pts, packet);
    times_.stamp(packet, *delay_);
    packet.time_base = settings_.time_base;
    ++stamped_;
    return packet;
  }

  void require_sound() const {
    home.require("an Encoder");
    if (failure_) std::rethrow_exception(failure_);
    settings_.throw_if_cancelled();
  }

  void require_running() const {
    require_sound();
    if (ending_) fail(ErrorCode::invalid_argument, "the encoder has been flushed; open another");
  }

  /// A session that fails may have lost a frame, so it is not used again. A cancelled one is still polled.
  template <class Work>
  void or_break(Work&& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cancelled) failure_ = std::current_exception();
      throw;
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

  EncodeSettings settings_;
  OpenedSession opened_;
  InputConverter converter_;
  Timing timing_;
  Track track_;
  MessageWriter messages_;
  PixelFormat input_format_;
  BackendInfo backend_;
  FrameTimes times_;
  PacketQueue packets_;  // With the numbers that the session gave them.
  PacketQueue drained_;  // With their times.
  std::int64_t sent_ = 0;
  std::int64_t stamped_ = 0;
  std::int64_t first_in_session_ = 0;
  std::optional<int> delay_;
  std::optional<Rates> later_rates_;
  bool key_frame_requested_ = false;
  bool ending_ = false;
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

bool Encoder::flush_some() { return impl_->flush_some(); }
void Encoder::drain() { impl_->drain(); }
std::optional<Packet> Encoder::receive() { return impl_->receive(); }
void Encoder::request_key_frame() { impl_->request_key_frame(); }
void Encoder::set_bitrate(std::int64_t bits_per_second) { impl_->set_bitrate(bits_per_second); }

const Track& Encoder::track() const noexcept { return impl_->track(); }
PixelFormat Encoder::input_format() const noexcept { return impl_->input_format(); }
const Context& Encoder::context() const noexcept { return impl_->context(); }
BackendInfo Encoder::backend() const { return impl_->backend(); }

}  // namespace cuvio
