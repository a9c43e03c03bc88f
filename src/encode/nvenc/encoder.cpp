#include <chrono>
#include <map>
#include <thread>
#include <vector>

#include "base/fail.hpp"
#include "context/context_state.hpp"
#include "cuvio/stream.hpp"
#include "encode/hdr_sei.hpp"
#include "encode/nvenc/apis.hpp"
#include "encode/nvenc/config.hpp"
#include "encode/nvenc/inputs.hpp"
#include "encode/session.hpp"

namespace cuvio::detail {
inline namespace CUVIO_NVENC_API {
namespace {

/// Owns the buffers that NVENC writes packets into. Each submitted picture takes one.
class BitstreamBuffers {
 public:
  explicit BitstreamBuffers(const NvencSession& session) : session_(session) {}
  BitstreamBuffers(const BitstreamBuffers&) = delete;
  BitstreamBuffers& operator=(const BitstreamBuffers&) = delete;

  ~BitstreamBuffers() {
    release_in(session_.context(), [this] {
      for (NV_ENC_OUTPUT_PTR buffer : all_) session_.call(&NvencApi::nvEncDestroyBitstreamBuffer, buffer);
    });
  }

  void add() {
    NV_ENC_CREATE_BITSTREAM_BUFFER buffer{};
    buffer.version = NV_ENC_CREATE_BITSTREAM_BUFFER_VER;
    session_.check(session_.call(&NvencApi::nvEncCreateBitstreamBuffer, &buffer), "create an output buffer");
    all_.push_back(buffer.bitstreamBuffer);
    idle_.push_back(buffer.bitstreamBuffer);
  }

  /// There is always one, even if NVENC holds more pictures back than its configuration lets on.
  NV_ENC_OUTPUT_PTR take() {
    if (idle_.empty()) add();
    NV_ENC_OUTPUT_PTR buffer = idle_.front();
    idle_.pop_front();
    return buffer;
  }

  void give_back(NV_ENC_OUTPUT_PTR buffer) { idle_.push_back(buffer); }

 private:
  const NvencSession& session_;
  std::vector<NV_ENC_OUTPUT_PTR> all_;
  std::deque<NV_ENC_OUTPUT_PTR> idle_;
};

class NvencEncoder final : public EncodeSession {
 public:
  /// The context must be current.
  NvencEncoder(const EncodeSettings& settings, Codec codec)
      : stream_(settings.context),
        stream_handle_(stream_),
        session_(settings.context),
        config_(configure_nvenc(session_, settings, codec)),
        buffers_(session_),
        inputs_(session_, config_.buffer_format, stream_),
        messages_(hdr_sei_messages(config_.video.appearance.hdr)) {
    config_.start.encodeConfig = &config_.coding;
    session_.check(session_.call(&NvencApi::nvEncInitializeEncoder, &config_.start),
                   "start with these options");
    session_.check(session_.call(&NvencApi::nvEncSetIOCudaStreams, &stream_handle_, &stream_handle_),
                   "take a CUDA stream");
    for (int count = 0; count <= config_.frames_in_flight(); ++count) buffers_.add();
    track_ = {.codec = to_string(codec),
              .time_base = settings.time_base,
              .extradata = read_headers(),
              .video = config_.video};
    for (SeiMessage& message : messages_) {
      sei_.push_back({static_cast<std::uint32_t>(message.payload.size()),
                      static_cast<std::uint32_t>(message.type), message.payload.data()});
    }
  }

  /// NVENC must have finished with the inputs before they are unmapped, and only a lock tells that.
  ~NvencEncoder() override {
    release_in(session_.context(), [this] {
      if (!ended_) submit_end();
      for (NV_ENC_OUTPUT_PTR buffer : pending_) {
        NV_ENC_LOCK_BITSTREAM lock = lock_for(buffer);
        if (session_.call(&NvencApi::nvEncLockBitstream, &lock) != NV_ENC_SUCCESS) break;
        session_.call(&NvencApi::nvEncUnlockBitstream, buffer);
      }
    });
  }

  const Track& track() const noexcept override { return track_; }
  BackendInfo backend() const override { return {"nvenc", true}; }
  PixelFormat input_format() const noexcept override { return config_.input_format; }
  bool takes_host_frames() const noexcept override { return false; }
  int reorder_delay() const noexcept override { return config_.reorder_delay(); }
  int engines() const noexcept override { return config_.engines; }

  void send(const Frame& frame, PacketQueue& packets) override {
    const ContextGuard guard(session_.context());
    const std::int64_t number = sent_++;
    const Held& held = held_.emplace(number, Held{inputs_.map(frame)}).first->second;
    NV_ENC_PIC_PARAMS picture = picture_for(held.input, number);
    if (frame.key_frame) picture.encodePicFlags = NV_ENC_PIC_FLAG_FORCEIDR;

    const NVENCSTATUS status = submit(picture);
    if (status != NV_ENC_ERR_NEED_MORE_INPUT) session_.check(status, "encode a frame");
    pending_.push_back(picture.outputBitstream);
    if (status == NV_ENC_SUCCESS) lockable_ = pending_.size();
    while (lockable_ > 0 && std::ssize(pending_) >= config_.frames_in_flight()) collect(packets);
  }

  bool flush_some(PacketQueue& packets) override {
    const ContextGuard guard(session_.context());
    session_.check(submit_end(), "end the video");
    ended_ = true;
    lockable_ = pending_.size();
    while (lockable_ > 0) collect(packets);
    return false;
  }

  void set_rates(const Rates& rates, PacketQueue& /*packets*/) override {
    if (!config_.capability.bitrate_change) {
      fail(ErrorCode::unsupported, "this GPU's NVENC cannot change its bitrate while it runs");
    }
    const ContextGuard guard(session_.context());
    NV_ENC_CONFIG coding = config_.coding;
    apply_rates(rates, coding.rcParams);
    NV_ENC_RECONFIGURE_PARAMS change{};
    change.version = NV_ENC_RECONFIGURE_PARAMS_VER;
    change.reInitEncodeParams = config_.start;
    change.reInitEncodeParams.encodeConfig = &coding;
    session_.check(session_.call(&NvencApi::nvEncReconfigureEncoder, &change), "change its bitrate");
    config_.coding = coding;
  }

 private:
  /// With B-frames, the buffer that was submitted with a picture receives another picture's packet. Which of
  /// the two locks frees the input is not documented, so it is held for both.
  struct Held {
    NvencInputs::Mapped input;
    int locks_to_go = 2;
  };

  std::vector<std::uint8_t> read_headers() const {
    std::vector<std::uint8_t> headers(NV_MAX_SEQ_HDR_LEN);
    std::uint32_t size = 0;
    NV_ENC_SEQUENCE_PARAM_PAYLOAD request{};
    request.version = NV_ENC_SEQUENCE_PARAM_PAYLOAD_VER;
    request.spsppsBuffer = headers.data();
    request.inBufferSize = NV_MAX_SEQ_HDR_LEN;
    request.outSPSPPSPayloadSize = &size;
    session_.check(session_.call(&NvencApi::nvEncGetSequenceParams, &request), "give the stream's headers");
    headers.resize(size);
    return headers;
  }

  NV_ENC_PIC_PARAMS picture_for(const NvencInputs::Mapped& input, std::int64_t number) {
    NV_ENC_PIC_PARAMS picture{};
    picture.version = NV_ENC_PIC_PARAMS_VER;
    picture.inputBuffer = input.handle;
    picture.bufferFmt = config_.buffer_format;
    picture.inputWidth = config_.video.width;
    picture.inputHeight = config_.video.height;
    picture.inputPitch = static_cast<std::uint32_t>(input.pitch);
    picture.pictureStruct = NV_ENC_PIC_STRUCT_FRAME;
    picture.frameIdx = static_cast<std::uint32_t>(number);
    picture.inputTimeStamp = number;
    picture.outputBitstream = buffers_.take();
    // NVENC chooses the key frames, so every picture carries the HDR messages.
    const auto fill = [&](auto& codec_picture, const auto& codec) {
      codec_picture.sliceMode = codec.sliceMode;
      codec_picture.sliceModeData = codec.sliceModeData;
      codec_picture.seiPayloadArrayCnt = static_cast<std::uint32_t>(sei_.size());
      codec_picture.seiPayloadArray = sei_.empty() ? nullptr : sei_.data();
    };
    const NV_ENC_CODEC_CONFIG& codecs = config_.coding.encodeCodecConfig;
    if (config_.codec == Codec::h264) fill(picture.codecPicParams.h264PicParams, codecs.h264Config);
    if (config_.codec == Codec::hevc) fill(picture.codecPicParams.hevcPicParams, codecs.hevcConfig);
    return picture;
  }

  NVENCSTATUS submit(NV_ENC_PIC_PARAMS& picture) const {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (true) {
      const NVENCSTATUS status = session_.call(&NvencApi::nvEncEncodePicture, &picture);
      if (status != NV_ENC_ERR_ENCODER_BUSY || std::chrono::steady_clock::now() > deadline) return status;
      std::this_thread::sleep_for(1ms);
    }
  }

  NVENCSTATUS submit_end() const {
    NV_ENC_PIC_PARAMS end{};
    end.version = NV_ENC_PIC_PARAMS_VER;
    end.encodePicFlags = NV_ENC_PIC_FLAG_EOS;
    return submit(end);
  }

  static NV_ENC_LOCK_BITSTREAM lock_for(NV_ENC_OUTPUT_PTR buffer) {
    NV_ENC_LOCK_BITSTREAM lock{};
    lock.version = NV_ENC_LOCK_BITSTREAM_VER;
    lock.outputBitstream = buffer;
    return lock;
  }

  /// Waits for the oldest pending buffer and takes its packet.
  void collect(PacketQueue& packets) {
    NV_ENC_OUTPUT_PTR buffer = pending_.front();
    NV_ENC_LOCK_BITSTREAM lock = lock_for(buffer);
    session_.check(session_.call(&NvencApi::nvEncLockBitstream, &lock), "deliver a packet");
    pending_.pop_front();
    --lockable_;
    Packet packet;
    try {
      packet = Packet({static_cast<const std::uint8_t*>(lock.bitstreamBufferPtr), lock.bitstreamSizeInBytes});
    } catch (...) {
      session_.call(&NvencApi::nvEncUnlockBitstream, buffer);
      throw;
    }
    session_.check(session_.call(&NvencApi::nvEncUnlockBitstream, buffer), "release a packet");
    buffers_.give_back(buffer);

    // AV1's packets come in display order, and are not known to have a timestamp each.
    const auto shown =
        config_.codec == Codec::av1 ? collected_ : static_cast<std::int64_t>(lock.outputTimeStamp);
    packet.pts = shown;
    packet.key_frame = lock.pictureType == NV_ENC_PIC_TYPE_IDR;
    packets.push_back(std::move(packet));
    count_lock(collected_++);
    count_lock(shown);
  }

  void count_lock(std::int64_t number) {
    const auto held = held_.find(number);
    if (held == held_.end() || --held->second.locks_to_go > 0) return;
    inputs_.unmap(held->second.input);
    held_.erase(held);
  }

  Stream stream_;
  CUstream stream_handle_;  // NVENC keeps its address.
  NvencSession session_;
  NvencConfig config_;
  BitstreamBuffers buffers_;
  std::map<std::int64_t, Held> held_;  // By frame number. They go after their registrations.
  NvencInputs inputs_;
  std::vector<SeiMessage> messages_;
  std::vector<NV_ENC_SEI_PAYLOAD> sei_;
  Track track_;

  std::deque<NV_ENC_OUTPUT_PTR> pending_;  // In the order of submission, which is the order to lock them in.
  std::size_t lockable_ = 0;               // How many of them NVENC has promised to fill.
  std::int64_t sent_ = 0;
  std::int64_t collected_ = 0;
  bool ended_ = false;
};

std::unique_ptr<EncodeSession> open_encoder(const EncodeSettings& settings, Codec codec) {
  const ContextGuard guard(settings.context);
  return std::make_unique<NvencEncoder>(settings, codec);
}

}  // namespace
}  // namespace CUVIO_NVENC_API
}  // namespace cuvio::detail

namespace cuvio::detail {

extern const NvencBackEnd CUVIO_NVENC_NAME(nvenc_back_end){nvenc_header_api, open_encoder,
                                                           nvenc_capabilities};

}  // namespace cuvio::detail
