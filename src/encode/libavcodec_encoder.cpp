#include <optional>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/ffmpeg.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "encode/frame_times.hpp"
#include "encode/libavcodec_calls.hpp"
#include "encode/libavcodec_choice.hpp"
#include "encode/libavcodec_options.hpp"
#include "encode/session.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

/// FFmpeg itself says only "Invalid argument" to the caller.
void require_whole_chroma(const AVCodec& codec, const VideoFormat& video) {
  const LayoutTraits& layout = traits(video.pixel_format.layout);
  const bool fits = video.width % (1 << layout.chroma_shift_x) == 0 &&  //
                    video.height % (1 << layout.chroma_shift_y) == 0;
  if (!fits && (codec.id == AV_CODEC_ID_H264 || codec.id == AV_CODEC_ID_HEVC)) {
    fail(ErrorCode::unsupported, "{} cannot code {}x{} in {}: subsampled chroma needs even sides", codec.name,
         video.width, video.height, to_string(video.pixel_format));
  }
}

/// Any encoder of libavcodec. Those that take CUDA frames get them where they lie. For the others a frame is
/// downloaded into pinned memory while the one before it is encoded.
class LibavcodecEncoder final : public EncodeSession {
 public:
  LibavcodecEncoder(const EncodeSettings& settings, const AVCodec& codec, bool exact_format)
      : context_(settings.context),
        low_latency_(settings.low_latency()),
        stream_(context_),
        downloads_(context_, Memory::host),
        encoder_(make_codec_context(&codec)) {
    encoder_->pix_fmt = choose_pixel_format(codec, settings, exact_format);
    video_ = converted_video(settings, *from_av(encoder_->pix_fmt));
    if (implies_full_range(encoder_->pix_fmt)) {
      video_.appearance.color.range = ColorRange::full;
      video_.appearance.color.matrix = ColorMatrix::bt470bg;
    }
    require_whole_chroma(codec, video_);
    if (takes_cuda_frames(codec)) share_context();
    if (!reads_timestamps(codec)) times_.emplace(frame_ticks(settings));
    open(settings);
  }

  ~LibavcodecEncoder() override {
    if (!exporter_) return;
    // If the context is lost, so is the session, and closing it could crash.
    AVCodecContext* encoder = encoder_.release();
    release_in(context_, [&] { avcodec_free_context(&encoder); });
  }

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return {name(), exporter_.has_value()}; }
  PixelFormat input_format() const noexcept override { return video_.pixel_format; }
  bool takes_host_frames() const noexcept override { return true; }

  void send(const Frame& frame, PacketQueue& packets) override {
    const bool download = frame.memory() == Memory::device && !exporter_;
    Frame next = frame;
    if (download) {
      next = downloads_.acquire(frame.format(), frame.width(), frame.height());
      copy(frame, next, stream_);
    }
    encode_waiting(packets);
    waiting_ = std::move(next);
    if (!download || low_latency_) encode_waiting(packets);
  }

  void flush(PacketQueue& packets) override {
    encode_waiting(packets);
    encode(nullptr, packets);
  }

  void set_rates(const Rates& rates, PacketQueue& packets) override {
    if (!follows_rate_changes(*encoder_->codec)) {
      fail(ErrorCode::unsupported, "{} cannot change its bitrate while it runs", name());
    }
    encode_waiting(packets);
    apply_rates(rates, *encoder_);
  }

 private:
  const char* name() const noexcept { return encoder_->codec->name; }

  /// Given host frames, a CUDA encoder would create a context of its own.
  void share_context() {
    if (!context_.is_gpu()) fail(ErrorCode::unavailable, "{} needs a GPU: {}", name(), why_no_gpu(context_));
    // FFmpeg lays out yuv420p with V first, so that it would be copied.
    if (video_.pixel_format == formats::yuv420p) video_.pixel_format = formats::nv12;
    exporter_.emplace(*ffmpeg::make_device(context_), video_.pixel_format, video_.width, video_.height,
                      ffmpeg::Consumer::encoder);
    encoder_->pix_fmt = AV_PIX_FMT_CUDA;
    encoder_->hw_frames_ctx = allocated(av_buffer_ref(exporter_->frames_context()));
  }

  void open(const EncodeSettings& settings) {
    encoder_->width = video_.width;
    encoder_->height = video_.height;
    encoder_->framerate = to_av(video_.frame_rate);
    encoder_->time_base = to_av(times_ ? video_.frame_rate.inverse() : settings.time_base);
    describe(*encoder_, video_.appearance);
    AvDictionary options;
    translate(settings, *encoder_, options);
    const int status = avcodec_open2(encoder_.get(), nullptr, options.address());
    if (status < 0) throw_open_error(status, settings);
    for (const auto& [option, value] : tags_of(options.get())) {
      if (settings.compression.libavcodec_options.contains(option)) {
        fail(ErrorCode::invalid_argument, "{} has no option '{}'; see `ffmpeg -h encoder={}`", name(), option,
             name());
      }
    }
    track_ = track_of(*encoder_, settings.time_base);
    track_.video.frame_rate = video_.frame_rate;
    track_.video.appearance = video_.appearance;
  }

  [[noreturn]] void throw_open_error(int status, const EncodeSettings& settings) const {
    if (status == AVERROR(ENOMEM) && !exporter_) throw_av_error(status, fmt::format("open {}", name()));
    const std::string no_nvenc = exporter_ ? encoder_capabilities(context_).unavailable_reason : "";
    if (!no_nvenc.empty()) fail(ErrorCode::unavailable, "cannot open {}: {}", name(), no_nvenc);
    std::string given;
    for (const auto& [option, value] : settings.compression.libavcodec_options) {
      given += fmt::format("{} {}={}", given.empty() ? " with" : "", option, value);
    }
    throw Error(
        ErrorCode::unsupported,
        fmt::format("{} refuses to code {}x{} {} at {:.4g} fps{}: {}", name(), video_.width, video_.height,
                    to_string(video_.pixel_format), video_.frame_rate.value(), given, av_error_text(status)),
        status);
  }

  void encode_waiting(PacketQueue& packets) {
    if (!waiting_) return;
    Frame frame = std::exchange(waiting_, {});
    frame.appearance = video_.appearance;
    frame.appearance.orientation = {};  // The container has it; in the bitstream it would be applied twice.
    if (times_) {
      frame.pts = times_->add(frame.pts);
      frame.duration = 1;
      frame.time_base = from_av(encoder_->time_base);
    }
    const ffmpeg::FramePtr picture = exporter_ ? exporter_->to_av(frame) : ffmpeg::to_av(frame);
    picture->format = encoder_->pix_fmt;
    picture->pict_type = frame.key_frame ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    picture->quality = encoder_->global_quality;
    encode(picture.get(), packets);
  }

  void encode(const AVFrame* picture, PacketQueue& packets) {
    PacketQueue coded;
    encode_frame(*encoder_, picture, track_.time_base, coded);
    for (Packet& packet : coded) {
      if (packet.dts == no_timestamp) packet.dts = packet.pts;
      if (times_) times_->stamp(packet, packet.pts, packet.dts);
      packets.push_back(std::move(packet));
    }
  }

  Context context_;
  bool low_latency_;
  Stream stream_;
  FramePool downloads_;
  VideoFormat video_;
  Track track_;
  std::optional<FrameTimes> times_;
  std::optional<ffmpeg::FrameExporter> exporter_;
  AvCodecContext encoder_;
  Frame waiting_;  // On its way to the host.
};

}  // namespace

std::unique_ptr<EncodeSession> open_libavcodec(const EncodeSettings& settings, const std::string& encoder) {
  return std::make_unique<LibavcodecEncoder>(settings, find_encoder(encoder), false);
}

std::unique_ptr<EncodeSession> open_libavcodec(const EncodeSettings& settings, Codec codec) {
  std::exception_ptr first_refusal;
  for (const AVCodec* encoder : software_encoders(codec)) {
    try {
      return std::make_unique<LibavcodecEncoder>(settings, *encoder, true);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      if (!first_refusal) first_refusal = std::current_exception();
    }
  }
  if (first_refusal) std::rethrow_exception(first_refusal);
  fail(ErrorCode::unsupported, "this FFmpeg was built with no software encoder for {}", display_name(codec));
}

}  // namespace cuvio::detail
