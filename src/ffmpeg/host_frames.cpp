#include "ffmpeg/host_frames.hpp"

#include "base/fail.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"
#include "frame/repack.hpp"

namespace cuvio::detail {
namespace {

AVPixelFormat format_of(const AVFrame& frame) { return static_cast<AVPixelFormat>(frame.format); }

/// The AVFrame's component that has the same samples as `twin`.
ComponentView component_like(const ComponentView& twin, const AVFrame& frame, int index) {
  const AVComponentDescriptor& component = av_pix_fmt_desc_get(format_of(frame))->comp[index];
  return {frame.data[component.plane] + component.offset,
          frame.linesize[component.plane],
          twin.width,
          twin.height,
          component.step / twin.bytes,
          twin.bytes,
          component.shift};
}

enum class Direction { from_av, to_av };

void repack_all(const AVFrame& av_frame, const Frame& frame, Direction direction) {
  const FrameAccess pixels = frame.access();
  for (int index = 0; index < traits(frame.format().layout).components; ++index) {
    const ComponentView ours = component_of(pixels, frame.format(), index);
    const ComponentView theirs = component_like(ours, av_frame, index);
    direction == Direction::from_av ? repack(theirs, ours) : repack(ours, theirs);
  }
}

void reserve(AvFrame& picture, const Frame& like) {
  const AVPixelFormat format = plain_twin(like.format());
  if (!picture || format_of(*picture) != format || picture->width != like.width() ||
      picture->height != like.height()) {
    picture = make_av_picture(format, like.width(), like.height());
  }
}

/// libswscale would squeeze the range of a "yuvj" format.
AVPixelFormat without_range(AVPixelFormat format) {
  if (!implies_full_range(format)) return format;
  return av_get_pix_fmt(std::string(av_get_pix_fmt_name(format)).erase(3, 1).c_str());
}

}  // namespace

AVPixelFormat plain_twin(PixelFormat format) {
  format = in_planes(format);
  const AVPixelFormat twin = to_av(format);
  if (!same_samples(twin, format))
    fail(ErrorCode::unsupported, "FFmpeg has no format like {}", to_string(format));
  return twin;
}

AvFrame make_av_picture(AVPixelFormat format, int width, int height) {
  AvFrame picture = make_av_frame();
  picture->format = format;
  picture->width = width;
  picture->height = height;
  check_av(av_frame_get_buffer(picture.get(), 0), "allocate a picture");
  return picture;
}

void HostConverter::copy(const AVFrame& source, const Frame& target) {
  if (same_samples(format_of(source), target.format())) return repack_all(source, target, Direction::from_av);
  reserve(between_, target);
  scale(source, *between_);
  repack_all(*between_, target, Direction::from_av);
}

void HostConverter::copy(const Frame& source, AVFrame& target) {
  const bool fills_target =
      av_pix_fmt_desc_get(format_of(target))->nb_components == traits(source.format().layout).components;
  if (fills_target && same_samples(format_of(target), source.format())) {
    return repack_all(target, source, Direction::to_av);
  }
  reserve(between_, source);
  repack_all(*between_, source, Direction::to_av);
  scale(*between_, target);
}

void HostConverter::to_rgb(const AVFrame& source, const Color& color, AVFrame& target) {
  recolor(source, color, target);
}

void HostConverter::to_yuv(const Frame& source, const Color& color, AVFrame& target) {
  reserve(between_, source);
  repack_all(*between_, source, Direction::to_av);
  recolor(*between_, color, target);
}

void HostConverter::recolor(const AVFrame& source, const Color& color, AVFrame& target) {
  prepare(source, target, SWS_FULL_CHR_H_INT | SWS_FULL_CHR_H_INP);
  // libswscale applies these to the side that is YUV.
  const int* const matrix = sws_getCoefficients(static_cast<int>(color.matrix));
  const int range = color.range == ColorRange::full ? 1 : 0;
  constexpr int unchanged = 1 << 16;
  sws_setColorspaceDetails(scaler_.get(), matrix, range, matrix, range, 0, unchanged, unchanged);
  run(source, target);
}

void HostConverter::scale(const AVFrame& source, AVFrame& target) {
  prepare(source, target, 0);
  run(source, target);
}

void HostConverter::prepare(const AVFrame& source, const AVFrame& target, int flags) {
  scaler_.reset(sws_getCachedContext(scaler_.release(), source.width, source.height,
                                     without_range(format_of(source)), target.width, target.height,
                                     without_range(format_of(target)),
                                     SWS_BILINEAR | SWS_ACCURATE_RND | flags, nullptr, nullptr, nullptr));
  if (!scaler_) {
    fail(ErrorCode::unsupported, "libswscale cannot convert {} to {}", av_get_pix_fmt_name(format_of(source)),
         av_get_pix_fmt_name(format_of(target)));
  }
}

void HostConverter::run(const AVFrame& source, AVFrame& target) {
  check_av(
      sws_scale(scaler_.get(), source.data, source.linesize, 0, source.height, target.data, target.linesize),
      "convert a picture");
}

}  // namespace cuvio::detail
