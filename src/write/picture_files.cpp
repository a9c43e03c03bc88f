#include "write/picture_files.hpp"

#include "base/fail.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/host_frames.hpp"
#include "ffmpeg/pixel_formats.hpp"
#include "frame/layout_traits.hpp"
#include "transform/plan.hpp"

namespace cuvio::detail {
namespace {

PixelFormat nearest_format(PictureFileKind kind, PixelFormat source, bool is_wanted) {
  const LayoutTraits& layout = traits(source.layout);
  const PixelFormat planar = in_planes(source);
  switch (kind) {
    case PictureFileKind::raw:
      return is_wanted ? source : planar;
    case PictureFileKind::y4m:
      return {layout.is_rgb ? Layout::yuv444 : planar.layout,
              is_float(source.sample) ? Sample::u16 : planar.sample};
    case PictureFileKind::png:
      return {layout.components == 1   ? Layout::gray
              : layout.components == 3 ? Layout::rgb
                                       : Layout::rgba,
              is_wanted && source.sample == Sample::u16 ? Sample::u16 : Sample::u8};
    case PictureFileKind::jpeg:
      break;
  }
  const bool keeps_layout = is_wanted && !layout.is_rgb && layout.components == 3;
  return {keeps_layout ? planar.layout : Layout::yuv420, Sample::u8};
}

std::string y4m_sampling(PixelFormat format, ChromaSiting siting) {
  const int bits = bit_depth(format.sample);
  if (format.layout == Layout::gray) return bits == 8 ? "mono" : fmt::format("mono{}", bits);
  const char* const sampling = format.layout == Layout::yuv420   ? "420"
                               : format.layout == Layout::yuv422 ? "422"
                                                                 : "444";
  if (bits > 8) return fmt::format("{}p{}", sampling, bits);
  if (format.layout != Layout::yuv420) return sampling;
  return siting == ChromaSiting::left       ? "420mpeg2"
         : siting == ChromaSiting::top_left ? "420paldv"
                                            : "420jpeg";
}

AVPixelFormat encoder_format(PictureFileKind kind, PixelFormat format) {
  const bool is_big_endian = kind == PictureFileKind::png && format.sample != Sample::u8;
  return is_big_endian ? av_pix_fmt_swap_endianness(to_av(format)) : to_av(format);
}

}  // namespace

PixelFormat stored_format(PictureFileKind kind, PixelFormat source, bool is_wanted) {
  const PixelFormat stored = nearest_format(kind, source, is_wanted);
  const LayoutTraits& from = traits(source.layout);
  const LayoutTraits& to = traits(stored.layout);
  if (is_wanted && (from.is_rgb != to.is_rgb || from.components != to.components ||
                    is_float(source.sample) != is_float(stored.sample) ||
                    bit_depth(source.sample) != bit_depth(stored.sample))) {
    constexpr const char* holds[] = {"", "Y4M holds YUV or grey of 8 to 16 bits",
                                     "PNG holds RGB, RGBA or grey of 8 or 16 bits", "JPEG holds 8-bit YUV"};
    fail(ErrorCode::invalid_argument, "{}, not {}; a .raw file holds any format",
         holds[static_cast<int>(kind)], to_string(source));
  }
  return stored;
}

std::string y4m_header(const PictureDescription& picture, Rational frame_rate) {
  const Color color = guess_color(picture);
  const Appearance& appearance = picture.appearance;
  const Rational aspect = appearance.pixel_aspect.known() ? appearance.pixel_aspect : Rational{0, 0};
  return fmt::format(
      "YUV4MPEG2 W{} H{} F{}:{} I{} A{}:{} C{} XCOLORRANGE={}\n", picture.width, picture.height,
      frame_rate.num, frame_rate.den, "ptb"[static_cast<int>(appearance.field_order)], aspect.num, aspect.den,
      y4m_sampling(picture.format, color.siting), color.range == ColorRange::full ? "FULL" : "LIMITED");
}

AvPacket encode_image(PictureFileKind kind, const Frame& frame) {
  const bool is_png = kind == PictureFileKind::png;
  const AVCodec* const codec = avcodec_find_encoder_by_name(is_png ? "png" : "mjpeg");
  if (codec == nullptr)
    fail(ErrorCode::unsupported, "this FFmpeg has no {} encoder", is_png ? "PNG" : "JPEG");
  const AvFrame picture =
      make_av_picture(encoder_format(kind, frame.format()), frame.width(), frame.height());
  HostConverter().copy(frame, *picture);

  const AvCodecContext encoder = make_codec_context(codec);
  encoder->width = picture->width;
  encoder->height = picture->height;
  encoder->pix_fmt = static_cast<AVPixelFormat>(picture->format);
  encoder->time_base = {1, 25};
  encoder->color_range = picture->color_range = AVCOL_RANGE_JPEG;
  encoder->sample_aspect_ratio = to_av(frame.appearance.pixel_aspect);
  AvDictionary options;
  if (is_png) {
    options.set("pred", "paeth");
    encoder->compression_level = 3;
  } else {
    encoder->flags |= AV_CODEC_FLAG_QSCALE;
    encoder->global_quality = picture->quality = 2 * FF_QP2LAMBDA;
  }
  check_av(avcodec_open2(encoder.get(), codec, options.address()), "open the image encoder");
  check_av(avcodec_send_frame(encoder.get(), picture.get()), "encode the image");
  check_av(avcodec_send_frame(encoder.get(), nullptr), "encode the image");
  AvPacket packet = make_av_packet();
  check_av(avcodec_receive_packet(encoder.get(), packet.get()), "encode the image");
  return packet;
}

void write_planes(const Frame& frame, OutputFile& file) {
  const FrameAccess pixels = frame.access();
  for (int index = 0; index < plane_count(frame.format()); ++index) {
    const Plane plane = pixels.plane(index);
    const std::size_t bytes = plane_shape(frame.format(), frame.width(), frame.height(), index).row_bytes;
    for (int row = 0; row < plane.height; ++row) file.write({plane.data + row * plane.pitch, bytes});
  }
}

}  // namespace cuvio::detail
