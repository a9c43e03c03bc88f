#include <map>
#include <utility>

#include "base/fail.hpp"
#include "base/limits.hpp"
#include "base/log.hpp"
#include "base/trace.hpp"
#include "cuvio/stream.hpp"
#include "cuvio/transform.hpp"
#include "decode/damage_watch.hpp"
#include "decode/session.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/host_frames.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {
namespace {

// More than any decoder holds back. Older labels are of packets that gave no frame.
constexpr std::size_t max_labels = 512;

const AVCodec* decoder_for(const Track& track, const DecoderOptions& options) {
  if (options.keep_alpha && has_alpha_beside_packets(track)) {
    const AVCodec* const libvpx =
        avcodec_find_decoder_by_name(track.codec == "vp8" ? "libvpx" : "libvpx-vp9");
    if (libvpx != nullptr) return libvpx;
    log(LogLevel::warning, "the video's transparency is left out: this FFmpeg was built without libvpx");
  }
  return avcodec_find_decoder(codec_id_of(track));
}

class SoftwareSession : public DecodeSession {
 public:
  explicit SoftwareSession(SessionSetup setup)
      : setup_(std::move(setup)),
        stream_(setup_.pool.context()),
        pinned_(setup_.pool.context(), Memory::host) {
    const AVCodec* const codec = decoder_for(setup_.track, setup_.options);
    if (setup_.track.codec == "none") fail(ErrorCode::unsupported, "FFmpeg does not know its video's codec");
    if (codec == nullptr)
      fail(ErrorCode::unsupported, "this FFmpeg has no decoder for {}", setup_.track.codec);
    codec_ = make_codec_context(codec);
    check_av(avcodec_parameters_to_context(codec_.get(), parameters_of(setup_.track).get()),
             "set up the decoder");
    codec_->max_pixels = max_padded_pixels;
    codec_->flags |= AV_CODEC_FLAG_UNALIGNED;  // Crop to the pixel.
    // H.264's decoder takes the last pictures of a run that began at a recovery point for unrecovered ones.
    if (codec->id == AV_CODEC_ID_H264) codec_->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
    codec_->thread_count = setup_.options.threads;
    if (setup_.options.low_latency) codec_->thread_type = FF_THREAD_SLICE;
    watch_.attach(*codec_);
    check_av(avcodec_open2(codec_.get(), codec, nullptr), fmt::format("open the {} decoder", codec->name));
  }

  void send(const Packet& packet) override {
    // Each decoder passes on a packet's other fields in its own way, but all pass on its pts.
    const AvPacket numbered = PacketPayload::to_av(packet);
    numbered->pts = numbered->dts = ++packets_;
    numbered->flags &= ~AV_PKT_FLAG_DISCARD;
    labels_.emplace(packets_, PacketLabel::of(packet, setup_.headers));
    if (labels_.size() > max_labels) labels_.erase(labels_.begin());
    decode(numbered.get());
  }

  void flush() override {
    draining_ = true;
    decode(nullptr);
    draining_ = false;
    avcodec_flush_buffers(codec_.get());
    labels_.clear();
    lost_packet_ = false;
  }

  std::string name() const override { return codec_->codec->name; }
  int engines() const override { return 1; }

 private:
  void decode(const AVPacket* packet) {
    const TraceRange range("decode");
    note(avcodec_send_packet(codec_.get(), packet));
    // An error can stand for one of several packets in flight, with good frames behind it.
    for (std::size_t errors = 0; errors < max_labels;) {
      const int status = avcodec_receive_frame(codec_.get(), picture_.get());
      if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
      note(status);
      status < 0 ? static_cast<void>(++errors) : deliver();
    }
  }

  void note(int status) {
    require_within_limits(codec_->width, codec_->height);
    if (status == AVERROR(ENOMEM)) throw_av_error(status, "decode a picture");
    if (status < 0 && status != AVERROR(EAGAIN) && status != AVERROR_EOF) lost_packet_ = true;
    for (const std::int64_t number : watch_.take_marked()) {
      if (const auto known = labels_.find(number); known != labels_.end())
        known->second.properties.damaged = true;
    }
  }

  void deliver() {
    PacketLabel label;
    if (const auto known = labels_.extract(picture_->pts)) label = known.mapped();
    const bool follows_loss = std::exchange(lost_packet_, false) && !label.properties.key_frame;
    if (label.discard) return;

    if (draining_) picture_->flags &= ~AV_FRAME_FLAG_CORRUPT;
    FrameProperties decoded = properties_of(*picture_, {});
    const bool becomes_rgba =
        setup_.options.keep_alpha && is_yuv_with_alpha(static_cast<AVPixelFormat>(picture_->format));
    Frame frame = to_frame(becomes_rgba ? *as_rgba(decoded.appearance) : *picture_);
    frame.set_properties(label.with(decoded.appearance));
    frame.damaged = frame.damaged || decoded.damaged || follows_loss || watch_.is_unfinished(*picture_);
    av_frame_unref(picture_.get());
    setup_.sink(std::move(frame));
  }

  /// Converts the picture, and changes its appearance to match.
  AvFrame as_rgba(Appearance& appearance) {
    const Color& stated = setup_.track.video.appearance.color;
    Color& color = appearance.color;
    if (stated.matrix != ColorMatrix::unspecified) color.matrix = stated.matrix;
    const PixelFormat yuv = decoded_format(static_cast<AVPixelFormat>(picture_->format));
    AvFrame rgba = make_av_picture(yuv.sample == Sample::u8 ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGBA64,
                                   picture_->width, picture_->height);
    to_rgb_.to_rgb(*picture_, guess_color({yuv, picture_->width, picture_->height, appearance}), *rgba);
    color = {ColorMatrix::rgb, color.primaries, color.transfer, ColorRange::full};
    return rgba;
  }

  Frame to_frame(const AVFrame& picture) {
    const PixelFormat format = decoded_format(static_cast<AVPixelFormat>(picture.format));
    Frame frame = setup_.pool.acquire(format, picture.width, picture.height);
    if (frame.memory() == Memory::host) {
      converter_.copy(picture, frame);
    } else {
      // Two at a time, so that one is filled while the other is uploaded.
      const Frame staged = pinned_.acquire(format, picture.width, picture.height);
      converter_.copy(picture, staged);
      copy(staged, frame, stream_);
      uploading_ = staged;
    }
    return frame;
  }

  SessionSetup setup_;
  Stream stream_;
  FramePool pinned_;
  Frame uploading_;
  DamageWatch watch_;
  AvCodecContext codec_;
  AvFrame picture_ = make_av_frame();
  HostConverter converter_;
  HostConverter to_rgb_;
  std::map<std::int64_t, PacketLabel> labels_;
  std::int64_t packets_ = 0;
  bool lost_packet_ = false;
  bool draining_ = false;
};

}  // namespace

std::unique_ptr<DecodeSession> open_software(SessionSetup setup) {
  return std::make_unique<SoftwareSession>(std::move(setup));
}

}  // namespace cuvio::detail
