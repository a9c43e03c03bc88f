#include "nvcuvid/parser.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <tuple>
#include <utility>

#include "common/gate.hpp"

namespace cuvio::doubles::nvcuvid {
namespace {

const AVCodec* find_decoder(cudaVideoCodec codec) {
  static const std::map<cudaVideoCodec, const char*> names = {
      {cudaVideoCodec_H264, "h264"},        {cudaVideoCodec_HEVC, "hevc"},
      {cudaVideoCodec_VP8, "vp8"},          {cudaVideoCodec_VP9, "vp9"},
      {cudaVideoCodec_MPEG4, "mpeg4"},      {cudaVideoCodec_MPEG1, "mpeg1video"},
      {cudaVideoCodec_MPEG2, "mpeg2video"}, {cudaVideoCodec_JPEG, "mjpeg"},
      {cudaVideoCodec_AV1, "libaom-av1"}};
  const auto found = names.find(codec);
  if (found == names.end()) throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  return avcodec_find_decoder_by_name(found->second);
}

bool is_annex_b(cudaVideoCodec codec) { return codec == cudaVideoCodec_H264 || codec == cudaVideoCodec_HEVC; }

cudaVideoChromaFormat chroma_format(const AVPixFmtDescriptor& format) {
  if (format.nb_components == 1) return cudaVideoChromaFormat_Monochrome;
  if (format.log2_chroma_w == 0) return cudaVideoChromaFormat_444;
  return format.log2_chroma_h == 0 ? cudaVideoChromaFormat_422 : cudaVideoChromaFormat_420;
}

int least_surfaces(const AVCodecContext& codec) {
  if (codec.codec_id == AV_CODEC_ID_VP9 || codec.codec_id == AV_CODEC_ID_AV1) return 10;
  return std::max({codec.refs, codec.has_b_frames, 2}) + 3;
}

CUVIDEOFORMAT describe(cudaVideoCodec type, const AVCodecContext& codec, const AVFrame& frame) {
  const AVPixFmtDescriptor& pixels = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const int alignment = type == cudaVideoCodec_HEVC || type == cudaVideoCodec_AV1 ? 2 : 16;
  const auto left = static_cast<int>(frame.crop_left);
  const auto top = static_cast<int>(frame.crop_top);
  CUVIDEOFORMAT format{};
  format.codec = type;
  format.frame_rate = {static_cast<unsigned>(codec.framerate.num),
                       static_cast<unsigned>(codec.framerate.den)};
  format.progressive_sequence = 1;
  format.bit_depth_luma_minus8 = static_cast<unsigned char>(pixels.comp[0].depth - 8);
  format.bit_depth_chroma_minus8 = format.bit_depth_luma_minus8;
  format.coded_width = static_cast<unsigned>(FFALIGN(std::max(codec.coded_width, codec.width), alignment));
  format.coded_height = static_cast<unsigned>(FFALIGN(std::max(codec.coded_height, codec.height), alignment));
  format.display_area = {left, top, left + codec.width, top + codec.height};
  format.chroma_format = chroma_format(pixels);
  const AVRational sample = codec.sample_aspect_ratio.num > 0 ? codec.sample_aspect_ratio : AVRational{1, 1};
  const AVRational aspect = av_mul_q(sample, {codec.width, codec.height});
  format.display_aspect_ratio = {aspect.num, aspect.den};
  auto& signal = format.video_signal_description;
  signal.video_format = 5;
  signal.video_full_range_flag = codec.color_range == AVCOL_RANGE_JPEG;
  signal.color_primaries = static_cast<unsigned char>(codec.color_primaries);
  signal.transfer_characteristics = static_cast<unsigned char>(codec.color_trc);
  signal.matrix_coefficients = static_cast<unsigned char>(codec.colorspace);
  return format;
}

CUVIDPARSERDISPINFO display_info(const AVFrame& frame, std::size_t index) {
#ifdef AV_FRAME_FLAG_INTERLACED
  const bool interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
  const bool top_first = (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
#else
  const bool interlaced = frame.interlaced_frame != 0;
  const bool top_first = frame.top_field_first != 0;
#endif
  return {static_cast<int>(index), interlaced ? 0 : 1, top_first ? 1 : 0, frame.repeat_pict, frame.pts};
}

}  // namespace

Parser::Parser(const CUVIDPARSERPARAMS& parameters, bool eager_reuse)
    : parameters_(parameters),
      eager_reuse_(eager_reuse),
      codec_(avcodec_alloc_context3(find_decoder(parameters.CodecType))),
      slots_(std::max(parameters.ulMaxNumDecodeSurfaces, 1U)) {
  codec_->opaque = this;
  codec_->get_buffer2 = allocate;
  codec_->thread_count = 1;
  codec_->apply_cropping = 0;
  // Like NVDEC, show the last pictures of a run that began at a recovery point.
  codec_->flags |= AV_CODEC_FLAG_OUTPUT_CORRUPT;
  // Where H.264 does not say how far it reorders, assume the most that its level allows. A guess loses
  // frames.
  if (parameters.CodecType == cudaVideoCodec_H264) codec_->strict_std_compliance = FF_COMPLIANCE_STRICT;
  codec_->log_level_offset = silent_log_offset;
  if (avcodec_open2(codec_.get(), nullptr, nullptr) < 0) throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  if (const CUVIDEOFORMATEX* headers = parameters.pExtVideoInfo) {
    // FFmpeg lets long headers run past the end of the field.
    const auto* first =
        reinterpret_cast<const std::uint8_t*>(headers) + offsetof(CUVIDEOFORMATEX, raw_seqhdr_data);
    bytes_.assign(first, first + headers->format.seqhdr_data_length);
  }
}

int Parser::allocate(AVCodecContext* codec, AVFrame* frame, int flags) {
  const int status = avcodec_default_get_buffer2(codec, frame, flags);
  if (status < 0) return status;
  auto& self = *static_cast<Parser*>(codec->opaque);
  auto picture = std::make_shared<Picture>();
  picture->frame.reset(av_frame_clone(frame));
  picture->format = describe(self.parameters_.CodecType, *codec, *frame);
  // libavcodec also allocates stand-ins for missing references: in H.264 before the picture, elsewhere after.
  if (codec->codec_id == AV_CODEC_ID_H264) self.started_.clear();
  if (self.started_.empty() || codec->codec_id == AV_CODEC_ID_VP9)
    self.started_.push_back(std::move(picture));
  return 0;
}

void Parser::parse(const CUVIDSOURCEDATAPACKET& packet) {
  if (packet.payload_size > 0) {
    require(packet.payload != nullptr, CUDA_ERROR_INVALID_VALUE, "the payload is null");
    bytes_.insert(bytes_.end(), packet.payload, packet.payload + packet.payload_size);
    if (holds_picture(packet)) decode((packet.flags & CUVID_PKT_TIMESTAMP) != 0 ? packet.timestamp : 0);
  }
  if ((packet.flags & CUVID_PKT_ENDOFSTREAM) == 0) return;
  drain();
  if ((packet.flags & CUVID_PKT_NOTIFY_EOS) != 0)
    parameters_.pfnDisplayPicture(parameters_.pUserData, nullptr);
}

bool Parser::holds_picture(const CUVIDSOURCEDATAPACKET& packet) const {
  if (!is_annex_b(parameters_.CodecType))
    return (packet.flags & (CUVID_PKT_ENDOFPICTURE | CUVID_PKT_TIMESTAMP)) != 0;
  for (std::size_t i = 3; i < packet.payload_size; ++i) {
    const unsigned char* header = packet.payload + i;
    if (header[-3] != 0 || header[-2] != 0 || header[-1] != 1) continue;
    const bool h264_slice = (*header & 31) >= 1 && (*header & 31) <= 5;
    const bool hevc_slice = (*header >> 1 & 63) < 32;
    if (parameters_.CodecType == cudaVideoCodec_H264 ? h264_slice : hevc_slice) return true;
  }
  return false;
}

void Parser::decode(CUvideotimestamp timestamp) {
  const Libav<AVPacket> packet(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(bytes_.size())) < 0)
    throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
  std::copy(bytes_.begin(), bytes_.end(), packet->data);
  if (parameters_.CodecType == cudaVideoCodec_AV1) av1_ = find_av1_sequence(bytes_).value_or(av1_);
  bytes_.clear();
  packet->pts = timestamp;
  feed(packet.get());
  // The old sequence is displayed in full before the new one is announced.
  if (is_annex_b(parameters_.CodecType) && sequence_ && !started_.empty() && starts_sequence(*started_[0])) {
    drain();
    feed(packet.get());
  }
  // The double does not split VP9's superframes, so their pictures come without their bytes.
  const bool is_one_frame = parameters_.CodecType == cudaVideoCodec_VP9 && started_.size() == 1;
  for (const auto& picture : std::exchange(started_, {}))
    announce(picture, is_one_frame ? packet.get() : nullptr);
  display_ready();
}

void Parser::feed(const AVPacket* packet) {
  started_.clear();
  bool damaged = avcodec_send_packet(codec_.get(), packet) < 0;
  for (;;) {
    Libav<AVFrame> frame(av_frame_alloc());
    const int status = avcodec_receive_frame(codec_.get(), frame.get());
    damaged = damaged || status == AVERROR_INVALIDDATA;
    if (status < 0) break;
    ready_.push_back(std::move(frame));
  }
  for (const auto& picture : started_) {
    picture->damaged = damaged;
    picture->format.min_num_decode_surfaces = static_cast<unsigned char>(least_surfaces(*codec_));
  }
}

void Parser::drain() {
  feed(nullptr);
  display_ready();
  avcodec_flush_buffers(codec_.get());
}

bool Parser::starts_sequence(const Picture& picture) const {
  const auto essence = [](const CUVIDEOFORMAT& f) {
    const auto& signal = f.video_signal_description;
    return std::tuple(f.coded_width, f.coded_height, f.display_area.right, f.display_area.bottom,
                      f.chroma_format, f.bit_depth_luma_minus8, signal.matrix_coefficients,
                      int{signal.video_full_range_flag});
  };
  return !sequence_ || essence(*sequence_) != essence(picture.format);
}

void Parser::announce(const std::shared_ptr<Picture>& picture, const AVPacket* bytes) {
  if (starts_sequence(*picture)) {
    sequence_ = picture->format;
    CUVIDEOFORMATEX format{};
    format.format = picture->format;
    if (parameters_.CodecType == cudaVideoCodec_AV1) {
      format.format.seqhdr_data_length = sizeof format.av1;
      format.av1.max_width = av1_.max_width;
      format.av1.max_height = av1_.max_height;
    }
    const int answer = parameters_.pfnSequenceCallback(parameters_.pUserData, &format.format);
    sequence_accepted_ = answer > 0;
    if (answer > 1) slots_.resize(static_cast<std::size_t>(answer));
    require(!sequence_accepted_ || slots_.size() >= picture->format.min_num_decode_surfaces,
            CUDA_ERROR_INVALID_VALUE, "the parser has fewer surfaces than min_num_decode_surfaces");
  }
  if (!sequence_accepted_) return;
  const auto parameters = std::make_unique<CUVIDPICPARAMS>();
  // With film grain, the picture to refer to has a surface of its own, beside that of the picture to show.
  const std::size_t reference = next_index();
  if (av1_.film_grain) slots_[reference] = {picture, ++uses_};
  const std::size_t index = next_index();
  if (parameters_.CodecType == cudaVideoCodec_AV1)
    parameters->CodecSpecific.av1.decodePicIdx = static_cast<int>(reference);
  parameters->PicWidthInMbs = static_cast<int>(picture->format.coded_width + 15) / 16;
  parameters->FrameHeightInMbs = static_cast<int>(picture->format.coded_height + 15) / 16;
  parameters->CurrPicIdx = static_cast<int>(index);
  parameters->nNumSlices = 1;
  if (bytes != nullptr) {
    parameters->pBitstreamData = bytes->data;
    parameters->nBitstreamDataLen = static_cast<unsigned>(bytes->size);
  }
  parameters->intra_pic_flag = picture->frame->pict_type == AV_PICTURE_TYPE_I ? 1 : 0;
  picture->attach_to(*parameters);
  const bool decoded = parameters_.pfnDecodePicture(parameters_.pUserData, parameters.get()) != 0;
  slots_[reference].picture = nullptr;
  slots_[index] = {decoded ? picture : nullptr, ++uses_};
}

std::size_t Parser::next_index() const {
  // A picture that libavcodec has let go of is free. It may hold more than the real parser would, and then
  // one that was displayed has to do.
  const auto cost = [this](const Slot& slot) {
    const bool free = !slot.picture || av_buffer_get_ref_count(slot.picture->frame->buf[0]) == 1;
    return std::tuple(!free, !free && !slot.picture->displayed, free && eager_reuse_ ? 0 : slot.last_used);
  };
  const auto best = std::min_element(slots_.begin(), slots_.end(),
                                     [&](const Slot& a, const Slot& b) { return cost(a) < cost(b); });
  return static_cast<std::size_t>(best - slots_.begin());
}

void Parser::display_ready() {
  for (const auto& frame : std::exchange(ready_, {})) {
    const auto slot = std::find_if(slots_.begin(), slots_.end(), [&](const Slot& candidate) {
      return candidate.picture && candidate.picture->frame->buf[0]->buffer == frame->buf[0]->buffer;
    });
    if (slot == slots_.end()) continue;
    slot->picture->displayed = true;
    if (frame->decode_error_flags != 0) slot->picture->damaged = true;
    CUVIDPARSERDISPINFO info = display_info(*frame, static_cast<std::size_t>(slot - slots_.begin()));
    if (parameters_.pfnDisplayPicture != nullptr) parameters_.pfnDisplayPicture(parameters_.pUserData, &info);
  }
}

}  // namespace cuvio::doubles::nvcuvid
