#include "ffmpeg/compat.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#define CUVIO_HAS_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))
#define CUVIO_HAS_SUPPORTED_CONFIG (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 13, 100))
#define CUVIO_HAS_FRAME_DURATION (LIBAVUTIL_VERSION_MAJOR >= 58)

namespace cuvio::detail {
namespace {

#ifdef AV_FRAME_FLAG_KEY
void set_flag(AVFrame& frame, int flag, bool on) {
  frame.flags = on ? frame.flags | flag : frame.flags & ~flag;
}
#endif

}  // namespace

bool dash_heeds_protocol_whitelist() {
  if (AV_VERSION_MAJOR(avformat_version()) >= 62) return true;
  // The fix came in point releases, which only the name of the release tells apart: "5.1.7-0", "n7.1.1".
  const char* const name = av_version_info();
  std::array<int, 3> release{};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): so few digits cannot overflow.
  std::sscanf(name + (name[0] == 'n' ? 1 : 0), "%4d.%4d.%4d", &release[0], &release[1], &release[2]);
  return release >= std::array{7, 1, 1} || (release[0] == 5 && release >= std::array{5, 1, 7});
}

#if CUVIO_HAS_CODED_SIDE_DATA

std::span<const std::uint8_t> stream_side_data(const AVCodecParameters& parameters,
                                               AVPacketSideDataType type) {
  const AVPacketSideData* const entry =
      av_packet_side_data_get(parameters.coded_side_data, parameters.nb_coded_side_data, type);
  if (entry == nullptr) return {};
  return {entry->data, entry->size};
}

void set_stream_side_data(AVCodecParameters& parameters, AVPacketSideDataType type,
                          std::span<const std::uint8_t> bytes) {
  av_packet_side_data_remove(parameters.coded_side_data, &parameters.nb_coded_side_data, type);
  if (bytes.empty()) return;
  const AVPacketSideData* const entry = allocated(av_packet_side_data_new(
      &parameters.coded_side_data, &parameters.nb_coded_side_data, type, bytes.size(), 0));
  std::copy(bytes.begin(), bytes.end(), entry->data);
}

std::span<const std::uint8_t> stream_side_data(const AVStream& stream, AVPacketSideDataType type) {
  return stream_side_data(*stream.codecpar, type);
}

void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> bytes) {
  set_stream_side_data(*stream.codecpar, type, bytes);
}

Rational frame_rate_of(const AVCodecParameters& parameters) { return from_av(parameters.framerate); }
void set_frame_rate(AVCodecParameters& parameters, Rational rate) { parameters.framerate = to_av(rate); }

#else

std::span<const std::uint8_t> stream_side_data(const AVCodecParameters&, AVPacketSideDataType) { return {}; }
void set_stream_side_data(AVCodecParameters&, AVPacketSideDataType, std::span<const std::uint8_t>) {}

std::span<const std::uint8_t> stream_side_data(const AVStream& stream, AVPacketSideDataType type) {
  std::size_t size = 0;
  const std::uint8_t* const data = av_stream_get_side_data(&stream, type, &size);
  return {data, size};
}

void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> bytes) {
  if (bytes.empty()) return;  // Here side data is not copied with the parameters, so there is none to remove.
  std::copy(bytes.begin(), bytes.end(), allocated(av_stream_new_side_data(&stream, type, bytes.size())));
}

Rational frame_rate_of(const AVCodecParameters&) { return {}; }
void set_frame_rate(AVCodecParameters&, Rational) {}

#endif

std::optional<AVPacketSideDataType> cropping_side_data() {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100)
  return AV_PKT_DATA_FRAME_CROPPING;
#else
  return std::nullopt;
#endif
}

std::int64_t duration_of(const AVFrame& frame) {
#if CUVIO_HAS_FRAME_DURATION
  return frame.duration;
#else
  return frame.pkt_duration;
#endif
}

void set_duration(AVFrame& frame, std::int64_t duration) {
#if CUVIO_HAS_FRAME_DURATION
  frame.duration = duration;
#else
  frame.pkt_duration = duration;
#endif
}

bool is_key_frame(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_KEY
  return (frame.flags & AV_FRAME_FLAG_KEY) != 0;
#else
  return frame.key_frame != 0;
#endif
}

void set_key_frame(AVFrame& frame, bool key_frame) {
#ifdef AV_FRAME_FLAG_KEY
  set_flag(frame, AV_FRAME_FLAG_KEY, key_frame);
#else
  frame.key_frame = key_frame ? 1 : 0;
#endif
}

FieldOrder field_order_of(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_KEY
  const bool interlaced = (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
  const bool top_first = (frame.flags & AV_FRAME_FLAG_TOP_FIELD_FIRST) != 0;
#else
  const bool interlaced = frame.interlaced_frame != 0;
  const bool top_first = frame.top_field_first != 0;
#endif
  if (!interlaced) return FieldOrder::progressive;
  return top_first ? FieldOrder::top_first : FieldOrder::bottom_first;
}

void set_field_order(AVFrame& frame, FieldOrder order) {
#ifdef AV_FRAME_FLAG_KEY
  set_flag(frame, AV_FRAME_FLAG_INTERLACED, order != FieldOrder::progressive);
  set_flag(frame, AV_FRAME_FLAG_TOP_FIELD_FIRST, order == FieldOrder::top_first);
#else
  frame.interlaced_frame = order != FieldOrder::progressive ? 1 : 0;
  frame.top_field_first = order == FieldOrder::top_first ? 1 : 0;
#endif
}

std::vector<AVPixelFormat> supported_pixel_formats(const AVCodec& codec) {
#if CUVIO_HAS_SUPPORTED_CONFIG
  const void* list = nullptr;
  check_av(avcodec_get_supported_config(nullptr, &codec, AV_CODEC_CONFIG_PIX_FORMAT, 0, &list, nullptr),
           "list an encoder's pixel formats");
  const auto* format = static_cast<const AVPixelFormat*>(list);
#else
  const AVPixelFormat* format = codec.pix_fmts;
#endif
  std::vector<AVPixelFormat> formats;
  for (; format != nullptr && *format != AV_PIX_FMT_NONE; ++format) formats.push_back(*format);
  return formats;
}

void set_allocator(AVCodecContext& decoder, int (*allocate)(AVCodecContext*, AVFrame*, int)) {
  decoder.get_buffer2 = allocate;
#if LIBAVCODEC_VERSION_MAJOR < 60
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  decoder.thread_safe_callbacks = 1;
#pragma GCC diagnostic pop
#endif
}

bool frame_threads_hide_h264_errors() { return avcodec_version() < AV_VERSION_INT(60, 31, 100); }

}  // namespace cuvio::detail
