// Frames on their way from FFmpeg.

#include <algorithm>

#include "base/fail.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/bridge.hpp"
#include "ffmpeg/host_frames.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "ffmpeg/user_data.hpp"

namespace cuvio::ffmpeg {
namespace {

using detail::fail;

/// Another reference to the picture, described in `stored` format and with its cropping applied.
std::shared_ptr<AVFrame> cropped(const AVFrame& frame, AVPixelFormat stored) {
  std::shared_ptr<AVFrame> picture = detail::make_av_frame();
  detail::check_av(av_frame_ref(picture.get(), &frame), "reference a frame");
  // Only for a software format does FFmpeg move the pointers, which is as valid for device memory.
  picture->format = stored;
  detail::check_av(av_frame_apply_cropping(picture.get(), AV_FRAME_CROP_UNALIGNED), "crop a frame");
  return picture;
}

ExternalPixels pixels_of(const std::shared_ptr<AVFrame>& picture, PixelFormat format, Memory memory) {
  ExternalPixels pixels{
      .memory = memory, .format = format, .width = picture->width, .height = picture->height};
  for (int index = 0; index < plane_count(format); ++index) {
    const int place = detail::av_plane(format, index);
    pixels.planes[index] = picture->data[place];
    pixels.pitches[index] = picture->linesize[place];
  }
  pixels.release = [picture] { av_frame_unref(picture.get()); };
  return pixels;
}

Frame from_device(const AVFrame& frame) {
  const AVHWFramesContext& frames = detail::frames_context_of(*frame.hw_frames_ctx);
  const Context context = context_of(*frames.device_ref);
  std::optional<PixelFormat> format = detail::from_av(frames.sw_format);
  if (frames.sw_format == AV_PIX_FMT_RGB0) format = formats::rgba;
  if (frames.sw_format == AV_PIX_FMT_BGR0) format = formats::bgra;
  if (frames.sw_format == AV_PIX_FMT_YUVA420P) format = formats::yuv420p;
  if (!format) {
    fail(ErrorCode::unsupported, "cuvio has no format like FFmpeg's {}; convert the frame with scale_cuda",
         av_get_pix_fmt_name(frames.sw_format));
  }
  ExternalPixels pixels = pixels_of(cropped(frame, frames.sw_format), *format, Memory::device);
  pixels.stream = stream_of(*frames.device_ref);
  return Frame::wrap(context, std::move(pixels));
}

Frame from_host(const AVFrame& frame) {
  const auto stored = static_cast<AVPixelFormat>(frame.format);
  const std::shared_ptr<AVFrame> picture = cropped(frame, stored);
  const std::optional<PixelFormat> format = detail::from_av(stored);
  const bool top_down =
      std::all_of(picture->linesize, picture->linesize + max_planes, [](int pitch) { return pitch >= 0; });
  if (format && top_down) return Frame::wrap(Context::cpu(), pixels_of(picture, *format, Memory::host));

  Frame converted(Context::cpu(), format.value_or(detail::decoded_format(stored)), picture->width,
                  picture->height);
  detail::HostConverter().copy(*picture, converted);
  return converted;
}

}  // namespace

Frame from_av(const AVFrame& frame, Rational time_base) {
  if (frame.width <= 0 || frame.height <= 0 || frame.format < 0) {
    fail(ErrorCode::invalid_argument, "the AVFrame holds no picture");
  }
  if (frame.format == AV_PIX_FMT_CUDA && frame.hw_frames_ctx == nullptr) {
    fail(ErrorCode::invalid_argument, "the CUDA AVFrame has no hw_frames_ctx");
  }
  Frame imported = frame.hw_frames_ctx != nullptr ? from_device(frame) : from_host(frame);
  imported.set_properties(
      detail::properties_of(frame, time_base.known() ? time_base : detail::from_av(frame.time_base)));
  detail::copy_messages(frame, imported);
  return imported;
}

}  // namespace cuvio::ffmpeg
