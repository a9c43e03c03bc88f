#include "h264/encoder.hpp"

#include "base/log.hpp"
#include "context/context_state.hpp"
#include "cuvio/error.hpp"
#include "encode/cuda/configuration.hpp"
#include "encode/session.hpp"

namespace cuvio {
namespace detail {
namespace {

class CudaEncoder final : public EncodeSession {
 public:
  /// The context must be current.
  CudaEncoder(const EncodeSettings& settings, const h264::Configuration& configuration)
      : context_(settings.context),
        track_{
            .codec = to_string(Codec::h264), .time_base = settings.time_base, .video = configuration.video},
        encoder_(context_, configuration) {
    track_.extradata = encoder_.headers();
  }

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return {"cuda", context_.is_gpu()}; }
  PixelFormat input_format() const noexcept override { return formats::nv12; }
  bool takes_host_frames() const noexcept override { return !context_.is_gpu(); }
  int reorder_delay() const noexcept override { return encoder_.reorder_delay(); }

  void send(const Frame& frame, PacketQueue& packets) override {
    const ContextGuard guard(context_);
    const std::int64_t ticks = last_pts_ ? frame.pts - *last_pts_ : frame.duration;
    last_pts_ = frame.pts;
    encoder_.send(frame, static_cast<double>(ticks) * track_.time_base.value(), packets);
  }

  void poll(PacketQueue& packets) override {
    const ContextGuard guard(context_);
    encoder_.poll(packets);
  }

  bool flush_some(PacketQueue& packets) override {
    const ContextGuard guard(context_);
    return encoder_.flush_some(packets);
  }

  void set_rates(const Rates& rates, PacketQueue& /*packets*/) override {
    encoder_.set_rates(cuda_rates(rates));
  }

 private:
  Context context_;
  Track track_;
  h264::Encoder encoder_;
  std::optional<std::int64_t> last_pts_;
};

}  // namespace

std::unique_ptr<EncodeSession> open_cuda(const EncodeSettings& settings, Codec /*codec*/) {
  const h264::Configuration configuration = configure_cuda(settings);
  if (!settings.context.is_gpu()) {
    log(LogLevel::notice, "with no GPU the CUDA encoder's kernels run on one processor, which is very slow");
  }
  const ContextGuard guard(settings.context);
  return std::make_unique<CudaEncoder>(settings, configuration);
}

}  // namespace detail

EncoderCapabilities cuda_encoder_capabilities(const Context& context) {
  using namespace detail;
  if (!context.is_gpu()) return {.unavailable_reason = why_no_gpu(context)};
  try {
    const ContextGuard guard(context);
    h264::tables_on(context);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::context_lost) throw;
    return {.unavailable_reason = error.what()};
  }
  return {.codecs = {{.min_width = h264::smallest_side,
                      .min_height = h264::smallest_side,
                      .max_width = h264::largest_side,
                      .max_height = h264::largest_short_side,
                      .max_b_frames = 16,
                      .lookahead = true,
                      .bitrate_change = true}}};
}

}  // namespace cuvio
