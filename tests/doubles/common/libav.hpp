#pragma once

#include <memory>

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
}

namespace cuvio::doubles {

// The doubles share no code with the library that they check.
struct LibavDeleter {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

template <class T>
using Libav = std::unique_ptr<T, LibavDeleter>;

/// Raises a codec's messages above every log level.
inline constexpr int silent_log_offset = 100;

}  // namespace cuvio::doubles
