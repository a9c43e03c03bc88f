#include <cstring>
#include <map>
#include <optional>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "context/context_state.hpp"
#include "cuvio/ffmpeg.hpp"
#include "cuvio/frame_pool.hpp"
#include "cuvio/stream.hpp"
#include "encode/libavcodec/calls.hpp"
#include "encode/libavcodec/choice.hpp"
#include "encode/libavcodec/options.hpp"
#include "encode/session.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/host_frames.hpp"
#include "ffmpeg/log.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/frame_buffer.hpp"
#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

/// FFmpeg itself says only "Invalid argument" to the caller.
void require_whole_chroma(const AVCodec& codec, const VideoDescription& video) {
  const LayoutTraits& layout = traits(video.format.layout);
  const bool fits = video.width % (1 << layout.chroma_shift_x) == 0 &&  //
                    video.height % (1 << layout.chroma_shift_y) == 0;
  if (!fits && (codec.id == AV_CODEC_ID_H264 || codec.id == AV_CODEC_ID_HEVC)) {
    fail(ErrorCode::unsupported, "{} cannot code {}x{} in {}: subsampled chroma needs even sides", codec.name,
         video.width, video.height, to_string(video.format));
  }
}

/// Any encoder of libavcodec. Those that take CUDA frames get them where they lie. For the others a frame is
/// downloaded into pinned memory while the one before it is encoded.
class LibavcodecEncoder final : public EncodeSession {
 public:
  LibavcodecEncoder(const EncodeSettings& settings, const AVCodec& codec, bool exact_format)
      : codec_(codec),
        settings_(settings),
        stream_(settings.context),
        copies_(settings.context, takes_cuda_frames(codec) ? Memory::device : Memory::host),
        pixel_format_(choose_pixel_format(codec, settings, exact_format)),
        video_(converted_video(settings, from_av(pixel_format_).value_or(decoded_format(pixel_format_)))) {
    // libswscale takes the alpha along from RGBA.
    if (is_yuv_with_alpha(pixel_format_))
      video_.format = {Layout::rgba, video_.format.sample == Sample::u8 ? Sample::u8 : Sample::u16};
    if (implies_full_range(pixel_format_)) {
      video_.appearance.color.range = ColorRange::full;
      video_.appearance.color.matrix = ColorMatrix::bt470bg;
    }
    require_whole_chroma(codec, video_);
    if (takes_cuda_frames(codec)) share_context();
    // A raw stream has only the frame rate in its headers, where x264 writes the time base.
    counts_frames_ = !reads_timestamps(codec) || settings.repeat_headers;
    open();
    track_ = track_of(*encoder_, settings.time_base);
    track_.video.frame_rate = video_.frame_rate;
    track_.video.appearance = video_.appearance;
    const std::string objection = objection_to_options();
    if (objection.empty()) return;
    close();
    throw Error(ErrorCode::invalid_argument, objection);
  }

  ~LibavcodecEncoder() override { close(); }

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return {name(), exporter_.has_value()}; }
  PixelFormat input_format() const noexcept override { return video_.format; }
  bool takes_host_frames() const noexcept override { return !exporter_; }
  int reorder_delay() const noexcept override { return reorder_delay_.value_or(0); }

  void send(const Frame& frame, PacketQueue& packets) override {
    const bool download = frame.memory() == Memory::device && !exporter_;
    Frame next = frame;
    // The exporter would copy the application's memory into FFmpeg's, which the memory budget does not see.
    if (download || (exporter_ && FrameBuffer::of(frame)->is_wrapped())) {
      next = copies_.acquire(frame.format(), frame.width(), frame.height());
      copy(frame, next, stream_);
    }
    encode_waiting(packets);
    waiting_ = std::move(next);
    if (!download || settings_.low_latency()) encode_waiting(packets);
  }

  bool flush_some(PacketQueue& packets) override {
    encode_waiting(packets);
    if (!has_frames_) return false;
    if (!std::exchange(ending_, true)) check_av(avcodec_send_frame(encoder_.get(), nullptr), "end the video");
    std::optional<Packet> packet = receive_packet(*encoder_, track_.time_base);
    if (packet) packets.push_back(numbered(std::move(*packet)));
    return packet.has_value();
  }

  void set_rates(const Rates& rates, PacketQueue& packets) override {
    if (!follows_rate_changes(codec_)) {
      fail(ErrorCode::unsupported, "{} cannot change its bitrate while it runs", name());
    }
    encode_waiting(packets);
    apply_rates(rates, *encoder_);
  }

 private:
  const char* name() const noexcept { return codec_.name; }

  /// Given host frames, a CUDA encoder would create a context of its own.
  void share_context() {
    const Context& context = settings_.context;
    if (!context.is_gpu()) fail(ErrorCode::unavailable, "{} needs a GPU: {}", name(), why_no_gpu(context));
    // FFmpeg lays out yuv420p with V first, so that it would be copied.
    if (video_.format == formats::yuv420p) video_.format = formats::nv12;
    exporter_.emplace(*ffmpeg::make_device(context), video_.format, video_.width, video_.height,
                      ffmpeg::Consumer::encoder);
    pixel_format_ = AV_PIX_FMT_CUDA;
  }

  /// SVT-AV1 overlooks requests for key frames in older versions, and hangs there if it is closed before it
  /// has coded a video to its end.
  bool is_svt() const noexcept { return std::string_view(name()) == "libsvtav1"; }

  void open() {
    AvCodecContext encoder = make_codec_context(&codec_);
    encoder->pix_fmt = pixel_format_;
    if (exporter_) encoder->hw_frames_ctx = allocated(av_buffer_ref(exporter_->frames_context()));
    encoder->width = video_.width;
    encoder->height = video_.height;
    encoder->framerate = to_av(video_.frame_rate);
    encoder->time_base = to_av(counts_frames_ ? video_.frame_rate.inverse() : settings_.time_base);
    describe(*encoder, video_.appearance);
    AvDictionary options;
    // libvpx has no hidden frames in VP8 with alpha.
    if (codec_.id == AV_CODEC_ID_VP8 && is_yuv_with_alpha(pixel_format_)) options.set("auto-alt-ref", "0");
    translate(settings_, *encoder, options);
    // Of a mistake in a list such as x264-params, libavcodec tells only in its log.
    std::optional<FfmpegWarningsShown> warnings;
    if (!settings_.compression.libavcodec_options.empty()) warnings.emplace();
    const int status = open_encoder(*encoder, options);
    if (status < 0) throw_open_error(status);
    encoder_ = std::move(encoder);
    unused_options_ = tags_of(options.get());
    has_frames_ = false;
  }

  /// What is wrong with the user's options, once the encoder has opened with them; empty if nothing is.
  std::string objection_to_options() const {
    for (const auto& [option, value] : settings_.compression.libavcodec_options) {
      if (!unused_options_.contains(option_name(option))) continue;
      return fmt::format("{} has no option '{}'; see `ffmpeg -h encoder={}`", name(), option, name());
    }
    // The encoder would read past the end of the frames that it gets.
    if (encoder_->width != video_.width || encoder_->height != video_.height ||
        encoder_->pix_fmt != pixel_format_) {
      return fmt::format("{}'s options cannot change the size or the pixel format; transform the frames",
                         name());
    }
    return "";
  }

  void close() noexcept {
    if (encoder_ && is_svt()) {
      try {
        PacketQueue unwanted;
        if (!has_frames_) encode_frame(*encoder_, blank_picture().get(), {}, unwanted);
        if (!ending_) encode_frame(*encoder_, nullptr, {}, unwanted);
        while (receive_packet(*encoder_, {})) {
        }
      } catch (const std::exception& error) {
        write_log(LogLevel::debug, error.what());
      }
    }
    if (!exporter_) return encoder_.reset();
    // If the context is lost, so is the session, and closing it could crash.
    AVCodecContext* encoder = encoder_.release();
    release_in(settings_.context, [&] { avcodec_free_context(&encoder); });
  }

  AvFrame blank_picture() const {
    AvFrame picture = make_av_picture(pixel_format_, video_.width, video_.height);
    std::memset(picture->buf[0]->data, 0, picture->buf[0]->size);
    picture->pts = 0;
    return picture;
  }

  [[noreturn]] void throw_open_error(int status) const {
    if (status == AVERROR(ENOMEM) && !exporter_) throw_av_error(status, fmt::format("open {}", name()));
    const std::string no_nvenc = exporter_ ? encoder_capabilities(settings_.context).unavailable_reason : "";
    if (!no_nvenc.empty()) fail(ErrorCode::unavailable, "cannot open {}: {}", name(), no_nvenc);
    std::string given;
    for (const auto& [option, value] : settings_.compression.libavcodec_options) {
      given += fmt::format("{} {}={}", given.empty() ? " with" : "", option, value);
    }
    throw Error(
        ErrorCode::unsupported,
        fmt::format("{} refuses to code {}x{} {} at {:.4g} fps{}: {}", name(), video_.width, video_.height,
                    to_string(video_.format), video_.frame_rate.value(), given, av_error_text(status)),
        status);
  }

  void encode_waiting(PacketQueue& packets) {
    if (!waiting_) return;
    Frame frame = std::exchange(waiting_, {});
    if (frame.key_frame && has_frames_ && is_svt()) {
      encode(nullptr, packets);
      open();
    }
    const FieldOrder own_order = frame.appearance.field_order;
    frame.appearance = video_.appearance;
    // Broadcasts switch from one order to the other between programmes.
    if (own_order != FieldOrder::progressive && video_.appearance.field_order != FieldOrder::progressive) {
      frame.appearance.field_order = own_order;
    }
    frame.appearance.orientation = {};  // The container has it; in the bitstream it would be applied twice.
    if (counts_frames_) {
      frame.pts = frames_sent_;
      frame.duration = 1;
      frame.time_base = from_av(encoder_->time_base);
    }
    held_.emplace(frame.pts, frames_sent_++);
    const ffmpeg::FramePtr picture = exporter_ ? exporter_->to_av(frame) : on_host(frame);
    picture->format = encoder_->pix_fmt;
    picture->pict_type = frame.key_frame ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    picture->quality = encoder_->global_quality;
    has_frames_ = true;
    encode(picture.get(), packets);
  }

  ffmpeg::FramePtr on_host(const Frame& frame) {
    if (from_av(pixel_format_)) return ffmpeg::to_av(frame);
    AvFrame picture = make_av_picture(pixel_format_, frame.width(), frame.height());
    is_yuv_with_alpha(pixel_format_) ? converter_.to_yuv(frame, video_.appearance.color, *picture)
                                     : converter_.copy(frame, *picture);
    describe(*picture, frame);
    return picture;
  }

  void encode(const AVFrame* picture, PacketQueue& packets) {
    PacketQueue coded;
    encode_frame(*encoder_, picture, track_.time_base, coded);
    for (Packet& packet : coded) packets.push_back(numbered(std::move(packet)));
  }

  /// The nearest, since libvpx and libaom round timestamps to a clock of their own.
  auto held_at(std::int64_t pts) const {
    if (held_.empty()) fail(ErrorCode::invalid_data, "{} returned more packets than it got frames", name());
    auto found = held_.lower_bound(pts);
    if (found == held_.begin()) return found;
    const auto before = std::prev(found);
    return found == held_.end() || pts - before->first < found->first - pts ? before : found;
  }

  /// The first packet is decoded as long before the first frame as the delay's frames last.
  int reorder_delay_of(const Packet& first) const {
    // x265 leaves the time unset for a video of a frame or two.
    const bool is_unset = first.dts == no_timestamp || (counts_frames_ && first.dts <= -32);
    if (is_unset || first.dts >= first.pts) return 0;
    return static_cast<int>(held_at(held_.begin()->first + (first.pts - first.dts))->second);
  }

  Packet numbered(Packet packet) {
    if (!reorder_delay_) reorder_delay_ = reorder_delay_of(packet);
    const auto shown = held_at(packet.pts);
    packet.pts = shown->second;
    // VP8 codes a hidden frame as a packet of its own, with the time of its neighbour.
    reorder_delay_ == 0 ? held_.erase(held_.begin(), shown) : held_.erase(shown);
    return packet;
  }

  const AVCodec& codec_;
  EncodeSettings settings_;
  Stream stream_;
  FramePool copies_;
  AVPixelFormat pixel_format_;
  VideoDescription video_;
  Track track_;
  bool counts_frames_ = false;  // The encoder is given the frames' numbers in place of their timestamps.
  std::int64_t frames_sent_ = 0;
  std::map<std::int64_t, std::int64_t> held_;  // The frames' numbers, by the timestamps that the encoder has.
  std::optional<int> reorder_delay_;
  std::optional<ffmpeg::FrameExporter> exporter_;
  HostConverter converter_;
  AvCodecContext encoder_;
  Tags unused_options_;
  bool has_frames_ = false;
  bool ending_ = false;
  Frame waiting_;  // On its way to the host.
};

}  // namespace

std::unique_ptr<EncodeSession> open_named(const EncodeSettings& settings, const std::string& encoder) {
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
