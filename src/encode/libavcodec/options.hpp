#pragma once

#include "encode/settings.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Says the settings in the terms of the context's encoder: in the context's fields, and in `options` for
/// avcodec_open2(). Throws ErrorCode::unsupported for a setting that the encoder has no word for.
void translate(const EncodeSettings& settings, AVCodecContext& encoder, AvDictionary& options);

void apply_rates(const Rates& rates, AVCodecContext& encoder);

/// Whether the encoder spends its bits by the frames' timestamps. The others are given frame numbers, since
/// some refuse a fine time base and some derive wrong decoding times from it.
bool reads_timestamps(const AVCodec& codec);

/// Whether the open encoder notices apply_rates().
bool follows_rate_changes(const AVCodec& codec);

/// libavcodec's name for an option as ffmpeg's command line has it: "b" for "-b:v".
std::string option_name(std::string_view typed);

}  // namespace cuvio::detail
