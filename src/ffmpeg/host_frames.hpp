#pragma once

#include "cuvio/frame.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

/// Copies pixels between AVFrames and host Frames of one size. Where both formats hold the same samples
/// they are only rearranged; otherwise libswscale converts them, keeping the range and the matrix.
class HostConverter {
 public:
  void copy(const AVFrame& source, const Frame& target);

  /// `target` has its format, size and buffers already.
  void copy(const Frame& source, AVFrame& target);

  /// Between RGB and YUV, with their alpha. `color` has the matrix and the range of the YUV.
  void to_rgb(const AVFrame& source, const Color& color, AVFrame& target);
  void to_yuv(const Frame& source, const Color& color, AVFrame& target);

 private:
  void recolor(const AVFrame& source, const Color& color, AVFrame& target);
  void prepare(const AVFrame& source, const AVFrame& target, int flags);
  void run(const AVFrame& source, AVFrame& target);
  void scale(const AVFrame& source, AVFrame& target);

  AvScaler scaler_;
  AvFrame between_;
};

/// A format with the same samples that every libswscale reads and writes: for YUV, a planar one.
AVPixelFormat plain_twin(PixelFormat format);

/// An AVFrame with new buffers.
AvFrame make_av_picture(AVPixelFormat format, int width, int height);

}  // namespace cuvio::detail
