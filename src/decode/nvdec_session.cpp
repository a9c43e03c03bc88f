#include <algorithm>
#include <array>
#include <deque>
#include <utility>

#include "base/fail.hpp"
#include "base/log.hpp"
#include "base/trace.hpp"
#include "bitstream/vp9.hpp"
#include "context/context_state.hpp"
#include "cuvio/stream.hpp"
#include "decode/decoder_pool.hpp"
#include "decode/mapped_picture.hpp"
#include "decode/nvdec_parser.hpp"
#include "decode/nvdec_sequence.hpp"
#include "decode/session.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "ffmpeg/tracks.hpp"
#include "frame/copy.hpp"

namespace cuvio::detail {
namespace {

// Mapping a picture waits for it. With this many later ones queued, the engine works on meanwhile.
constexpr unsigned pictures_in_flight = 2;
constexpr unsigned max_surfaces = 32;

// The parser passes over what it does not understand without a word.
constexpr int max_ignored_key_frames = 2;

/// A picture that the parser has released for display, and that has not been copied out yet.
struct Waiting {
  CUVIDPARSERDISPINFO picture;
  PacketLabel label;
};

/// Where an H.264 frame's fields differ in picture order count, that settles which is first, as in
/// libavcodec.
FieldOrder counted_field_order(const CUVIDPICPARAMS& picture) {
  const auto& counts = picture.CodecSpecific.h264.CurrFieldOrderCnt;
  if (picture.field_pic_flag != 0 || counts[0] == counts[1]) return FieldOrder::progressive;
  return counts[0] < counts[1] ? FieldOrder::top_first : FieldOrder::bottom_first;
}

/// The engines get some B-frames visibly wrong, through FFmpeg's own NVDEC path too.
[[noreturn]] void refuse_mpeg4(const char* feature) {
  fail(ErrorCode::unsupported, "NVDEC does not decode MPEG-4 with {} correctly", feature);
}

class NvdecSession : public DecodeSession {
 public:
  NvdecSession(SessionSetup setup, const NvdecCodec& codec)
      : setup_(std::move(setup)), context_(setup_.pool.context()), codec_(codec), stream_(context_) {
    const AvCodecParameters parameters = parameters_of(setup_.track);
    const auto format = static_cast<AVPixelFormat>(parameters->format);
    const auto kind =
        format == AV_PIX_FMT_NONE ? StreamKind{.codec = codec.codec} : StreamKind::of(codec.codec, format);
    if (!kind)
      fail(ErrorCode::unsupported, "NVDEC does not deliver {} in {}", codec.title,
           av_get_pix_fmt_name(format));
    engines_ = require_support(context_, codec.title, *kind);
    if (codec.id == AV_CODEC_ID_MPEG4 && parameters->video_delay > 0) refuse_mpeg4("B-frames");
  }

  ~NvdecSession() override {
    release_in(context_, [this] {
      parser_.reset();
      retire_decoder();
    });
    // Only where the context is lost are these left, and then they have gone with it.
    static_cast<void>(parser_.release());
    static_cast<void>(decoder_.release());
  }

  void send(const Packet& packet) override {
    const TraceRange range("decode");
    const ContextGuard guard(context_);
    if (parser_ == nullptr) open_parser();
    packet_ = packet;
    label_ = PacketLabel::of(packet, setup_.headers);
    if (std::exchange(lost_packet_, false) && !packet.key_frame) label_.properties.damaged = true;
    const ByteSpan bytes = setup_.headers.with_start_codes(packet, scratch_);
    codec_.id == AV_CODEC_ID_VP9 ? parse_vp9(bytes) : parse_picture(bytes);
    if (!has_decoded_ && packet.key_frame && ++ignored_key_frames_ >= max_ignored_key_frames)
      refuse_silent_stream();
  }

  void flush() override {
    if (parser_ == nullptr) return;
    const TraceRange range("decode");
    const ContextGuard guard(context_);
    parse({CUVID_PKT_ENDOFSTREAM, 0, nullptr, 0});
    deliver_all();
    start_run();
    if (!has_decoded_) refuse_silent_stream();
  }

  std::string name() const override { return "nvdec"; }
  int engines() const override { return engines_; }

 private:
  template <auto Member, class Argument>
  static int CUDAAPI callback(void* self, Argument* argument) noexcept {
    auto& session = *static_cast<NvdecSession*>(self);
    try {
      return session.failure_ ? 0 : (session.*Member)(*argument);
    } catch (...) {
      session.failure_ = std::current_exception();
      return 0;
    }
  }

  void open_parser() {
    // WMV3's header is in the container alone. The other codecs' come in front of the first packet.
    CUVIDEOFORMATEX header{};
    const Track& track = setup_.track;
    header.format.coded_width = track.video.width;
    header.format.coded_height = track.video.height;
    header.format.seqhdr_data_length = std::min(track.extradata.size(), sizeof(header.raw_seqhdr_data));
    std::copy_n(track.extradata.begin(), header.format.seqhdr_data_length, header.raw_seqhdr_data);

    CUVIDPARSERPARAMS settings{};
    settings.CodecType = codec_.codec;
    settings.ulErrorThreshold = 100;
    settings.pUserData = this;
    settings.pfnSequenceCallback = callback<&NvdecSession::on_sequence>;
    settings.pfnDecodePicture = callback<&NvdecSession::on_decode>;
    settings.pfnDisplayPicture = callback<&NvdecSession::on_display>;
    if (codec_.id == AV_CODEC_ID_WMV3) settings.pExtVideoInfo = &header;
    parser_ = open_nvdec_parser(settings);
    start_run();
  }

  void start_run() {
    labels_.fill({.properties = {}, .discard = true});
    vp9_surfaces_.fill(-1);
    run_has_pictures_ = lost_packet_ = is_hidden_ = false;
  }

  void parse(CUVIDSOURCEDATAPACKET data) {
    const CUresult status = nvcuvid().cuvidParseVideoData(parser_.get(), &data);
    // The parser answers damaged data with CUDA_ERROR_UNKNOWN, and takes the next packet all the same.
    if (!failure_ && status == CUDA_ERROR_UNKNOWN) {
      write_log(LogLevel::debug, "NVDEC's parser has refused a packet");
      lost_packet_ = !label_.discard;
      return;
    }
    if (!failure_ && status == CUDA_SUCCESS) return;
    const std::exception_ptr failure = std::exchange(failure_, nullptr);
    parser_.reset();
    waiting_.clear();
    decoder_failed_ = true;
    if (failure) std::rethrow_exception(failure);
    throw_cuda_error(status, "parse a packet for NVDEC");
  }

  /// Saying that the picture is whole makes the callbacks come now, while its label is at hand.
  void parse_picture(ByteSpan bytes) { parse({CUVID_PKT_ENDOFPICTURE, bytes.size(), bytes.data(), 0}); }

  /// The parser passes over a frame that shows a reference picture again, and takes a superframe with one for
  /// damaged. So it is never given such a frame.
  void parse_vp9(ByteSpan packet) {
    std::vector<ByteSpan> frames = split_vp9_frames(packet);
    const std::optional<int> slot = read_vp9_header(frames.back()).repeated_slot;
    if (!slot) return parse_picture(packet);
    frames.pop_back();
    is_hidden_ = true;
    for (const ByteSpan frame : frames) {
      if (!frame.empty() && !read_vp9_header(frame).repeated_slot) parse_picture(frame);
    }
    is_hidden_ = false;
    CUVIDPARSERDISPINFO picture{};
    picture.picture_index = vp9_surfaces_[*slot];
    picture.progressive_frame = 1;
    on_display(picture);
  }

  [[noreturn]] void refuse_silent_stream() const {
    fail(ErrorCode::unsupported, "NVDEC's parser finds no picture in this {} stream", codec_.title);
  }

  int on_sequence(CUVIDEOFORMAT& format) {
    deliver_all();
    const Sequence sequence = Sequence::read(format, setup_, packet_);
    Capacity needed = sequence.needed;
    engines_ = require_support(context_, codec_.title, sequence.kind);
    require_size(context_, codec_.title, sequence.kind, needed.width, needed.height);
    needed.surfaces = std::min(needed.surfaces + pictures_in_flight, max_surfaces);
    provide_decoder(sequence.kind, needed, room_to_grow(sequence, needed));
    sequence_ = sequence;
    return static_cast<int>(needed.surfaces);
  }

  /// A maximum that is beyond the card is left out, as the pictures may never reach it.
  Capacity room_to_grow(const Sequence& sequence, const Capacity& needed) const {
    const Capacity room{std::max(needed.width, sequence.max_width),
                        std::max(needed.height, sequence.max_height), needed.surfaces};
    return takes_size(decoder_caps(context_, sequence.kind), room.width, room.height) ? room : needed;
  }

  void provide_decoder(const StreamKind& kind, const Capacity& needed, const Capacity& room) {
    if (decoder_ && !decoder_failed_ && decoder_->fits(kind, room)) {
      if (decoder_->has_size(needed)) return;
      stream_.synchronize();
      return decoder_->resize(needed);
    }
    // VP9 and AV1 can change size at a picture that refers to those before it.
    if (run_has_pictures_ && !label_.properties.key_frame && !codec_.reorders) {
      fail(ErrorCode::unsupported, "NVDEC cannot grow to {}x{} between key frames", needed.width,
           needed.height);
    }
    retire_decoder();
    try {
      decoder_ = DecoderPool::of(context_).take(kind, room, decoder_caps(context_, kind),
                                                setup_.track.parameters, stream_);
      decoder_->resize(needed);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::cuda) throw;
      throw Error(ErrorCode::unsupported, error.what(), error.status());
    }
  }

  void retire_decoder() {
    std::unique_ptr<HardwareDecoder> decoder = std::move(decoder_);
    const bool reusable = !std::exchange(decoder_failed_, false);
    if (!decoder) return;
    stream_.synchronize();
    if (reusable) DecoderPool::of(context_).give_back(std::move(decoder));
  }

  int on_decode(CUVIDPICPARAMS& picture) {
    const auto index = static_cast<std::size_t>(picture.CurrPicIdx);
    if (!decoder_ || index >= labels_.size()) return 1;
    if (codec_.id == AV_CODEC_ID_MPEG4) {
      if (picture.CodecSpecific.mpeg4.gmc_enabled != 0) refuse_mpeg4("global motion compensation");
      if (picture.CodecSpecific.mpeg4.vop_coding_type == 2) refuse_mpeg4("B-frames");
    }
    // The parser takes a surface back as soon as it has been displayed.
    // AV1 with film grain writes a second one, which holds the picture without the grain.
    const int second =
        codec_.id == AV_CODEC_ID_AV1 ? picture.CodecSpecific.av1.decodePicIdx : picture.CurrPicIdx;
    const auto holds_surface = [&](const Waiting& each) {
      return each.picture.picture_index == picture.CurrPicIdx || each.picture.picture_index == second;
    };
    while (picture.second_field == 0 && std::any_of(waiting_.begin(), waiting_.end(), holds_surface))
      deliver_next();

    if (picture.second_field == 0) labels_[index] = label_;
    if (codec_.id == AV_CODEC_ID_H264)
      labels_[index].properties.appearance.field_order = counted_field_order(picture);
    // For MPEG-2 the parser rounds the width in macroblocks down.
    if (codec_.codec <= cudaVideoCodec_VC1)
      picture.PicWidthInMbs = static_cast<int>(sequence_.needed.width / 16);
    const CUresult status = decoder_->decode(picture);
    if (status == CUDA_ERROR_INVALID_VALUE || status == CUDA_ERROR_INVALID_IMAGE) {
      labels_[index].properties.damaged = label_.properties.damaged = decoder_failed_ = true;
    } else {
      check(status, "decode a picture on NVDEC");
    }
    if (codec_.id == AV_CODEC_ID_VP9) note_vp9_references(picture);
    has_decoded_ = run_has_pictures_ = true;
    return 1;
  }

  void note_vp9_references(const CUVIDPICPARAMS& picture) {
    const unsigned refreshed =
        read_vp9_header({picture.pBitstreamData, picture.nBitstreamDataLen}).refreshed_slots;
    for (int slot = 0; slot < vp9_reference_slots; ++slot) {
      if ((refreshed >> slot & 1) != 0) vp9_surfaces_[slot] = picture.CurrPicIdx;
    }
  }

  int on_display(CUVIDPARSERDISPINFO& picture) {
    const auto index = static_cast<std::size_t>(picture.picture_index);
    if (!decoder_ || index >= labels_.size() || is_hidden_) return 1;
    const PacketLabel& label = codec_.reorders ? labels_[index] : label_;
    if (!label.discard) waiting_.push_back({picture, label});
    while (waiting_.size() > (setup_.options.low_latency ? 0 : pictures_in_flight)) deliver_next();
    return 1;
  }

  void deliver_all() {
    while (!waiting_.empty()) deliver_next();
  }

  void deliver_next() {
    const Waiting next = waiting_.front();
    waiting_.pop_front();
    Frame frame = setup_.pool.acquire(sequence_.format, sequence_.width, sequence_.height);
    frame.set_properties(next.label.with(sequence_.appearance));
    if (!sequence_.progressive && next.picture.progressive_frame == 0) {
      const FieldOrder counted = next.label.properties.appearance.field_order;
      const FieldOrder flagged =
          next.picture.top_field_first != 0 ? FieldOrder::top_first : FieldOrder::bottom_first;
      frame.appearance.field_order = counted != FieldOrder::progressive ? counted : flagged;
    }
    const bool had_failed = std::exchange(decoder_failed_, true);  // It stays set if mapping throws.
    copy_out(MappedPicture(*decoder_, next.picture, stream_), frame);
    decoder_failed_ = had_failed;
    frame.damaged = frame.damaged || had_errors(next.picture.picture_index);
    setup_.sink(std::move(frame));
  }

  void copy_out(const MappedPicture& picture, const Frame& frame) {
    const PixelFormat format = sequence_.format;
    const FrameAccess pixels = frame.access(stream_);
    for (int index = 0; index < plane_count(format); ++index) {
      const PlaneShape margin = plane_shape(format, sequence_.left, sequence_.top, index);
      const PlaneShape shape = plane_shape(format, sequence_.width, sequence_.height, index);
      // RGB is coded in the order G, B, R, which is FFmpeg's too.
      copy_plane(picture.plane(av_plane(format, index), margin.row_bytes, margin.height), Memory::device,
                 pixels.plane(index), Memory::device, shape.row_bytes, stream_);
    }
  }

  bool had_errors(int picture_index) const {
    CUVIDGETDECODESTATUS answer{};
    return nvcuvid().cuvidGetDecodeStatus(decoder_->handle(), picture_index, &answer) == CUDA_SUCCESS &&
           (answer.decodeStatus == cuvidDecodeStatus_Error ||
            answer.decodeStatus == cuvidDecodeStatus_Error_Concealed);
  }

  SessionSetup setup_;
  Context context_;
  const NvdecCodec& codec_;
  Stream stream_;
  int engines_ = 1;

  NvdecParser parser_;  // Kept from run to run, as making one takes milliseconds.
  std::unique_ptr<HardwareDecoder> decoder_;
  bool decoder_failed_ = false;
  std::exception_ptr failure_;  // From a callback.

  Sequence sequence_;
  Packet packet_;  // The one being parsed.
  PacketLabel label_;
  std::array<PacketLabel, max_surfaces> labels_;  // By surface.
  std::deque<Waiting> waiting_;
  std::array<int, vp9_reference_slots> vp9_surfaces_{};
  ByteVector scratch_;

  bool lost_packet_ = false;  // The next picture is marked for it.
  bool is_hidden_ = false;    // The VP9 frame that is being parsed.
  bool has_decoded_ = false;
  bool run_has_pictures_ = false;
  int ignored_key_frames_ = 0;
};

}  // namespace

std::unique_ptr<DecodeSession> open_nvdec(SessionSetup setup) {
  const Context& context = setup.pool.context();
  if (!context.is_gpu()) fail(ErrorCode::unavailable, "{}", why_no_gpu(context));
  const NvdecCodec* const codec = find_nvdec_codec(codec_id_of(setup.track));
  if (codec == nullptr) fail(ErrorCode::unsupported, "NVDEC does not decode {}", setup.track.codec);
  return std::make_unique<NvdecSession>(std::move(setup), *codec);
}

}  // namespace cuvio::detail
