#include "ffmpeg/pixel_formats.hpp"

#include <array>
#include <string_view>

#include "frame/layout_traits.hpp"

namespace cuvio::detail {
namespace {

struct Twin {
  PixelFormat format;
  const char* av_name;  // By name, since older FFmpeg versions lack some of them.
};

using enum Sample;

// Where a format stands twice, its first line is the one that cuvio hands to FFmpeg.
constexpr Twin twins[] = {
    {{Layout::nv12, u8}, "nv12"},
    {{Layout::nv12, u10_msb}, "p010"},
    {{Layout::nv12, u12_msb}, "p012"},
    {{Layout::nv12, u16}, "p016"},
    {{Layout::nv16, u8}, "nv16"},
    {{Layout::nv16, u10_msb}, "p210"},
    {{Layout::nv16, u12_msb}, "p212"},
    {{Layout::nv16, u16}, "p216"},
    {{Layout::yuv420, u8}, "yuv420p"},
    {{Layout::yuv420, u8}, "yuvj420p"},
    {{Layout::yuv420, u10}, "yuv420p10"},
    {{Layout::yuv420, u12}, "yuv420p12"},
    {{Layout::yuv420, u16}, "yuv420p16"},
    {{Layout::yuv422, u8}, "yuv422p"},
    {{Layout::yuv422, u8}, "yuvj422p"},
    {{Layout::yuv422, u10}, "yuv422p10"},
    {{Layout::yuv422, u12}, "yuv422p12"},
    {{Layout::yuv422, u16}, "yuv422p16"},
    {{Layout::yuv444, u8}, "yuv444p"},
    {{Layout::yuv444, u8}, "yuvj444p"},
    {{Layout::yuv444, u10}, "yuv444p10"},
    {{Layout::yuv444, u12}, "yuv444p12"},
    {{Layout::yuv444, u10_msb}, "yuv444p10msb"},
    {{Layout::yuv444, u12_msb}, "yuv444p12msb"},
    {{Layout::yuv444, u16}, "yuv444p16"},
    {{Layout::gray, u8}, "gray"},
    {{Layout::gray, u10}, "gray10"},
    {{Layout::gray, u12}, "gray12"},
    {{Layout::gray, u16}, "gray16"},
    {{Layout::gray, f32}, "grayf32"},
    {{Layout::rgb, u8}, "rgb24"},
    {{Layout::rgb, u16}, "rgb48"},
    {{Layout::bgr, u8}, "bgr24"},
    {{Layout::bgr, u16}, "bgr48"},
    {{Layout::rgba, u8}, "rgba"},
    {{Layout::rgba, u16}, "rgba64"},
    {{Layout::bgra, u8}, "bgra"},
    {{Layout::bgra, u16}, "bgra64"},
    {{Layout::rgb_planar, u8}, "gbrp"},
    {{Layout::rgb_planar, u10}, "gbrp10"},
    {{Layout::rgb_planar, u12}, "gbrp12"},
    {{Layout::rgb_planar, u16}, "gbrp16"},
    {{Layout::rgb_planar, f32}, "gbrpf32"},
    {{Layout::bgr_planar, u8}, "gbrp"},
    {{Layout::bgr_planar, u16}, "gbrp16"},
    {{Layout::bgr_planar, f32}, "gbrpf32"},
    {{Layout::rgba_planar, u8}, "gbrap"},
    {{Layout::rgba_planar, u10}, "gbrap10"},
    {{Layout::rgba_planar, u12}, "gbrap12"},
    {{Layout::rgba_planar, u16}, "gbrap16"},
    {{Layout::rgba_planar, f32}, "gbrapf32"},
};

/// The twins' FFmpeg formats, in the same order. A name without a byte order means the host's.
const auto& av_formats() {
  static const auto formats = [] {
    std::array<AVPixelFormat, std::size(twins)> found{};
    for (std::size_t index = 0; index < found.size(); ++index)
      found[index] = av_get_pix_fmt(twins[index].av_name);
    return found;
  }();
  return formats;
}

bool has(const AVPixFmtDescriptor& format, int flags) { return (format.flags & flags) != 0; }

Layout decoded_layout(const AVPixFmtDescriptor& format) {
  const bool alpha = has(format, AV_PIX_FMT_FLAG_ALPHA);
  if (has(format, AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_RGB)) {
    if (has(format, AV_PIX_FMT_FLAG_PLANAR)) return alpha ? Layout::rgba_planar : Layout::rgb_planar;
    return alpha ? Layout::rgba : Layout::rgb;
  }
  if (format.nb_components <= 2) return alpha ? Layout::rgba : Layout::gray;
  if (format.log2_chroma_w == 0) return Layout::yuv444;
  return format.log2_chroma_h == 0 ? Layout::nv16 : Layout::nv12;
}

}  // namespace

AVPixelFormat to_av(PixelFormat format) {
  for (std::size_t index = 0; index < std::size(twins); ++index) {
    if (twins[index].format == format) return av_formats()[index];
  }
  return AV_PIX_FMT_NONE;
}

std::optional<PixelFormat> from_av(AVPixelFormat format) {
  for (std::size_t index = 0; format != AV_PIX_FMT_NONE && index < std::size(twins); ++index) {
    if (av_formats()[index] == format) return twins[index].format;
  }
  return std::nullopt;
}

int av_plane(PixelFormat format, int plane) {
  const LayoutTraits& layout = traits(format.layout);
  if (!layout.is_rgb || layout.planes == 1) return plane;
  constexpr std::array<int, max_planes> plane_of_component{2, 0, 1, 3};
  int component = 0;
  while (layout.places[component].plane != plane) ++component;
  return plane_of_component[component];
}

PixelFormat decoded_format(AVPixelFormat format) {
  const AVPixFmtDescriptor* const described = av_pix_fmt_desc_get(format);
  if (described == nullptr) return {};
  const Layout layout = decoded_layout(*described);
  const int bits = described->comp[0].depth;
  const bool packed_rgb = layout == Layout::rgb || layout == Layout::rgba;
  return {layout, packed_rgb && bits > 8 ? u16 : decoded_sample(bits)};
}

bool is_yuv_with_alpha(AVPixelFormat format) {
  const AVPixFmtDescriptor* const described = av_pix_fmt_desc_get(format);
  return described != nullptr && described->nb_components == 4 && !has(*described, AV_PIX_FMT_FLAG_RGB);
}

bool same_samples(AVPixelFormat av_format, PixelFormat format) {
  const AVPixFmtDescriptor* const described = av_pix_fmt_desc_get(av_format);
  constexpr int exotic = AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BITSTREAM |
                         AV_PIX_FMT_FLAG_HWACCEL | AV_PIX_FMT_FLAG_BAYER | AV_PIX_FMT_FLAG_FLOAT;
  if (described == nullptr || has(*described, exotic) || format.sample >= f16) return false;

  const LayoutTraits& layout = traits(format.layout);
  if (has(*described, AV_PIX_FMT_FLAG_RGB) != layout.is_rgb || described->nb_components < layout.components ||
      (described->nb_components > 2) != (layout.components > 2) ||
      described->log2_chroma_w != layout.chroma_shift_x ||
      described->log2_chroma_h != layout.chroma_shift_y) {
    return false;
  }
  const int bytes = bytes_per_sample(format.sample);
  for (int index = 0; index < layout.components; ++index) {
    const AVComponentDescriptor& component = described->comp[index];
    const bool whole_word = component.shift == 0
                                ? has(*described, AV_PIX_FMT_FLAG_PLANAR) || component.depth == 8 * bytes ||
                                      described->nb_components == 1
                                : component.shift + component.depth == 8 * bytes;
    if (component.depth != bit_depth(format.sample) || !whole_word || component.offset % bytes != 0)
      return false;
  }
  return true;
}

bool implies_full_range(AVPixelFormat format) {
  const char* const name = av_get_pix_fmt_name(format);
  return name != nullptr && std::string_view(name).starts_with("yuvj");
}

}  // namespace cuvio::detail
