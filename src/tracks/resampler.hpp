#pragma once

extern "C" {
#include <libswresample/swresample.h>
}

#include <vector>

#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// A frame in an audio encoder's format. With a count of 0 it has no buffers yet.
AvFrame make_samples(const AVCodecContext& encoder, int count);
AvFrame make_silence(const AVCodecContext& encoder, int count);

/// Brings audio to an encoder's sample format, rate and channels, from any that may change at any frame.
class Resampler {
 public:
  explicit Resampler(const AVCodecContext& encoder) : encoder_(encoder) {}

  /// Null drains it. It may give the channels of `source` names.
  std::vector<AvFrame> convert(AVFrame* source);

  /// How many samples it holds back, at the encoder's rate.
  std::int64_t delay() const;

 private:
  void configure(const AVFrame& source);

  const AVCodecContext& encoder_;
  AvPtr<SwrContext, swr_free> context_;
};

}  // namespace cuvio::detail
