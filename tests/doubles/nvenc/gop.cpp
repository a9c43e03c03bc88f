#include "nvenc/gop.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <fstream>
#include <string>

namespace cuvio::doubles::nvenc {
namespace {

using Opener = decltype(&avcodec_open2);

void works(bool holds, const std::string& what) {
  require(holds, NV_ENC_ERR_GENERIC, "the double itself failed to " + what);
}

// FFmpeg asks for the headers while it holds libavcodec's lock on opening codecs, which opening libx265 takes
// again. A second copy of the library has a lock of its own.
Opener opener_with_its_own_lock() {
  static const Opener opener = [] {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&avcodec_open2), &library);
    const std::string path = "/proc/self/fd/" + std::to_string(memfd_create("libavcodec", MFD_CLOEXEC));
    std::ofstream(path, std::ios::binary) << std::ifstream(library.dli_fname, std::ios::binary).rdbuf();
    void* copy = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    works(copy != nullptr, "load a copy of libavcodec");
    return reinterpret_cast<Opener>(dlsym(copy, "avcodec_open2"));
  }();
  return opener;
}

void set_options(const Setup& setup, AVCodecContext& encoder) {
  const auto set = [&](const char* name, const std::string& value) {
    works(av_opt_set(encoder.priv_data, name, value.c_str(), 0) >= 0, std::string("set ") + name);
  };
  const std::string qp = std::to_string(setup.lossless ? 0 : std::max(setup.qp, 1));
  if (setup.codec == Codec::av1) {
    set("usage", "realtime");
    set("cpu-used", "8");
    set("lag-in-frames", "0");
    set("crf", qp);
    return;
  }
  const std::string pattern = "qp=" + qp + ":b-adapt=0:scenecut=0:bframes=" + std::to_string(setup.b_frames);
  const bool pyramid = setup.b_references && setup.b_frames > 1;
  set("preset", "ultrafast");
  set("tune", "zerolatency");
  if (setup.codec == Codec::h264) {
    set("x264-params", pattern + ":keyint=infinite:stitchable=1:8x8dct=1:cabac=1:b-pyramid=" +
                           (pyramid ? "normal" : "none"));
  } else {
    set("x265-params", pattern + ":keyint=-1:open-gop=0:info=0:pools=none:wpp=0:log-level=none:b-pyramid=" +
                           (pyramid ? "1" : "0") + ":lossless=" + (setup.lossless ? "1" : "0") +
                           ":rc-lookahead=" + std::to_string(setup.b_frames > 0 ? setup.b_frames + 1 : 0));
  }
}

Libav<AVCodecContext> open_encoder(const Setup& setup, Opener open = avcodec_open2) {
  const std::string name = setup.codec == Codec::h264   ? "libx264"
                           : setup.codec == Codec::hevc ? "libx265"
                                                        : "libaom-av1";
  const AVCodec* codec = avcodec_find_encoder_by_name(name.c_str());
  works(codec != nullptr, "find " + name);
  Libav<AVCodecContext> encoder(avcodec_alloc_context3(codec));
  encoder->width = setup.width;
  encoder->height = setup.height;
  encoder->pix_fmt = setup.pixel_format();
  encoder->framerate = setup.frame_rate;
  encoder->time_base = av_inv_q(setup.frame_rate);
  encoder->sample_aspect_ratio = setup.sample_aspect;
  encoder->color_range = setup.range;
  encoder->color_primaries = setup.primaries;
  encoder->color_trc = setup.transfer;
  encoder->colorspace = setup.matrix;
  encoder->chroma_sample_location = setup.chroma_location;
  encoder->thread_count = 1;
  encoder->log_level_offset = silent_log_offset;
  if (setup.codec == Codec::av1) {
    encoder->gop_size = encoder->keyint_min = 1 << 20;
  } else {
    encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  }
  set_options(setup, *encoder);
  works(open(encoder.get(), codec, nullptr) >= 0, "open " + name);
  return encoder;
}

Libav<AVFrame> make_frame(const Setup& setup) {
  Libav<AVFrame> frame(av_frame_alloc());
  frame->width = setup.width;
  frame->height = setup.height;
  frame->format = setup.pixel_format();
  frame->pts = 0;
  works(av_frame_get_buffer(frame.get(), 0) >= 0, "allocate a frame");
  return frame;
}

Bytes extradata(const AVCodecContext& encoder) {
  return {encoder.extradata, encoder.extradata + encoder.extradata_size};
}

}  // namespace

Bytes sequence_headers(const Setup& setup) {
  const Libav<AVCodecContext> encoder = open_encoder(setup, opener_with_its_own_lock());
  if (setup.codec != Codec::av1) return extradata(*encoder);
  const Libav<AVFrame> frame = make_frame(setup);
  std::memset(frame->buf[0]->data, 0, frame->buf[0]->size);
  const Libav<AVPacket> packet(av_packet_alloc());
  avcodec_send_frame(encoder.get(), frame.get());
  works(avcodec_receive_packet(encoder.get(), packet.get()) >= 0, "code a key frame");
  // Two bytes of temporal delimiter, then the header's own type and size bytes.
  return {packet->data + 2, packet->data + 4 + packet->data[3]};
}

Gop::Gop(const Setup& setup) : setup_(setup), encoder_(open_encoder(setup)), headers_(extradata(*encoder_)) {}

Libav<AVFrame> Gop::blank_frame() const { return make_frame(setup_); }

bool Gop::add(Libav<AVFrame> frame) {
  const bool anchor = size_ % static_cast<std::size_t>(setup_.b_frames + 1) == 0;
  frame->pts = static_cast<std::int64_t>(size_++);
  if (anchor) codable_ = size_;
  encode(*encoder_, frame.get(), received_);
  if (received_ < size_ || setup_.b_frames > 0) frames_.push_back(std::move(frame));
  return anchor;
}

void Gop::close() {
  encode(*encoder_, nullptr, received_);
  encoder_.reset();
  frames_.clear();
}

const Gop::Packet& Gop::packet(std::size_t index) {
  if (index >= packets_.size() && frames_.size() == size_) {
    const Libav<AVCodecContext> second = open_encoder(setup_);
    std::size_t received = 0;
    for (std::size_t i = 0; i < codable_; ++i) encode(*second, frames_[i].get(), received);
    encode(*second, nullptr, received);
  }
  works(index < packets_.size(), "code a picture in time");
  return packets_[index];
}

void Gop::encode(AVCodecContext& encoder, const AVFrame* frame, std::size_t& received) {
  works(avcodec_send_frame(&encoder, frame) >= 0, "code a picture");
  const Libav<AVPacket> coded(av_packet_alloc());
  for (; avcodec_receive_packet(&encoder, coded.get()) >= 0; ++received) {
    Packet packet{
        {coded->data, coded->data + coded->size}, static_cast<std::size_t>(coded->pts), NV_ENC_PIC_TYPE_IDR};
    if (received < packets_.size()) {
      works(packet.bytes == packets_[received].bytes, "code the same picture the same way twice");
      continue;
    }
    const auto shown_later = [&](const Packet& earlier) { return earlier.picture > packet.picture; };
    if (received > 0) {
      packet.type =
          std::any_of(packets_.begin(), packets_.end(), shown_later) ? NV_ENC_PIC_TYPE_B : NV_ENC_PIC_TYPE_P;
    }
    packets_.push_back(std::move(packet));
  }
}

}  // namespace cuvio::doubles::nvenc
