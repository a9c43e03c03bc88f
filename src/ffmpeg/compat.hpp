#pragma once

// Every difference between the supported FFmpeg versions, 5.1 to 9, is behind these functions.

#include <optional>
#include <span>
#include <vector>

#include "cuvio/appearance.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Empty if the stream has none of that type.
std::span<const std::uint8_t> stream_side_data(const AVStream& stream, AVPacketSideDataType type);

/// Replaces the stream's side data of that type. Empty `bytes` remove it.
void set_stream_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> bytes);

/// The same for a stream's parameters, which before FFmpeg 6.1 hold neither side data nor a frame rate.
std::span<const std::uint8_t> stream_side_data(const AVCodecParameters& parameters,
                                               AVPacketSideDataType type);
void set_stream_side_data(AVCodecParameters& parameters, AVPacketSideDataType type,
                          std::span<const std::uint8_t> bytes);
Rational frame_rate_of(const AVCodecParameters& parameters);
void set_frame_rate(AVCodecParameters& parameters, Rational rate);

/// The side data of a container's crop, which FFmpeg has from 7.1 on.
std::optional<AVPacketSideDataType> cropping_side_data();

std::int64_t duration_of(const AVFrame& frame);
void set_duration(AVFrame& frame, std::int64_t duration);

bool is_key_frame(const AVFrame& frame);
void set_key_frame(AVFrame& frame, bool key_frame);

FieldOrder field_order_of(const AVFrame& frame);
void set_field_order(AVFrame& frame, FieldOrder order);

/// Older DASH demuxers open whatever a manifest names, by any protocol.
bool dash_heeds_protocol_whitelist();

/// Gives a decoder a get_buffer2() that is safe from any thread.
void set_allocator(AVCodecContext& decoder, int (*allocate)(AVCodecContext*, AVFrame*, int));

/// Whether an H.264 picture's error flags are lost unless the frame thread that decoded it puts it out.
bool frame_threads_hide_h264_errors();

/// Empty if the encoder does not say.
std::vector<AVPixelFormat> supported_pixel_formats(const AVCodec& codec);

/// Matroska stores Opus late by the codec's delay, which a player takes off. Before FFmpeg 6 the muxer leaves
/// that to its caller.
inline constexpr bool matroska_delays_opus_itself = LIBAVFORMAT_VERSION_MAJOR >= 60;

}  // namespace cuvio::detail
