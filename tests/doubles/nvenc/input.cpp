#include "nvenc/input.hpp"

#include <array>

namespace cuvio::doubles::nvenc {
namespace {

/// Gives the Y, U or V of any pixel of packed planes, on a 16-bit scale.
class Sampler {
 public:
  Sampler(const std::uint8_t* bytes, const InputFormat& format, int width, int height)
      : bytes_(bytes), format_(format), width_(width), pixels_(width * height) {}

  int operator()(int component, int x, int y) const {
    if (format_.layout == InputFormat::rgb) return from_rgb(component, y * width_ + x);
    if (component == 0 || format_.layout == InputFormat::planar_444)
      return at(component * pixels_ + y * width_ + x);
    const int plane = format_.swapped ? 2 - component : component - 1;
    const int index = (format_.layout == InputFormat::semiplanar_422 ? y : y / 2) * (width_ / 2) + x / 2;
    return at(pixels_ +
              (format_.layout == InputFormat::planar_420 ? plane * pixels_ / 4 + index : index * 2 + plane));
  }

 private:
  int at(int index) const {
    return format_.bit_depth == 8 ? bytes_[index] << 8 : bytes_[index * 2] | bytes_[index * 2 + 1] << 8;
  }

  int from_rgb(int component, int index) const {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes_ + index * 4, sizeof word);
    const std::uint32_t most = (1U << format_.bit_depth) - 1;
    const auto channel = [&](int position) {
      return static_cast<double>(word >> position * format_.bit_depth & most) / most;
    };
    const double red = channel(format_.swapped ? 0 : 2);
    const double blue = channel(format_.swapped ? 2 : 0);
    const double luma = 0.299 * red + 0.587 * channel(1) + 0.114 * blue;
    const std::array values{16 + 219 * luma, 128 + 224 * (blue - luma) / 1.772,
                            128 + 224 * (red - luma) / 1.402};
    return static_cast<int>(values.at(static_cast<std::size_t>(component)) * 256) +
           (1 << (15 - format_.bit_depth));
  }

  const std::uint8_t* bytes_;
  InputFormat format_;
  int width_;
  int pixels_;
};

}  // namespace

const std::vector<InputFormat>& input_formats() {
  static const auto* const formats = new std::vector<InputFormat> {
    {NV_ENC_BUFFER_FORMAT_NV12, 8, InputFormat::semiplanar_420, false},
        {NV_ENC_BUFFER_FORMAT_YUV420_10BIT, 10, InputFormat::semiplanar_420, false},
#if NVENC_AT_LEAST(13, 0)
        {NV_ENC_BUFFER_FORMAT_NV16, 8, InputFormat::semiplanar_422, false},
        {NV_ENC_BUFFER_FORMAT_P210, 10, InputFormat::semiplanar_422, false},
#endif
        {NV_ENC_BUFFER_FORMAT_IYUV, 8, InputFormat::planar_420, false},
        {NV_ENC_BUFFER_FORMAT_YV12, 8, InputFormat::planar_420, true},
        {NV_ENC_BUFFER_FORMAT_YUV444, 8, InputFormat::planar_444, false},
        {NV_ENC_BUFFER_FORMAT_YUV444_10BIT, 10, InputFormat::planar_444, false},
        {NV_ENC_BUFFER_FORMAT_ARGB, 8, InputFormat::rgb, false},
        {NV_ENC_BUFFER_FORMAT_ABGR, 8, InputFormat::rgb, true},
        {NV_ENC_BUFFER_FORMAT_ARGB10, 10, InputFormat::rgb, false}, {
      NV_ENC_BUFFER_FORMAT_ABGR10, 10, InputFormat::rgb, true
    }
  };
  return *formats;
}

const InputFormat& input_format(NV_ENC_BUFFER_FORMAT id) {
  for (const InputFormat& format : input_formats()) {
    if (format.id == id) return format;
  }
  throw Refusal{NV_ENC_ERR_UNSUPPORTED_PARAM, "the buffer format is not supported"};
}

std::vector<Plane> InputShape::planes(std::size_t columns, std::size_t rows) const {
  const std::size_t pixel_bytes = format->layout == InputFormat::rgb ? 4 : format->bit_depth > 8 ? 2 : 1;
  const std::size_t row_bytes = columns * pixel_bytes;
  const std::size_t luma = pitch * height;
  std::vector<Plane> planes{{0, pitch, row_bytes, rows}};
  if (format->layout == InputFormat::semiplanar_420) planes.push_back({luma, pitch, row_bytes, rows / 2});
  if (format->layout == InputFormat::semiplanar_422) planes.push_back({luma, pitch, row_bytes, rows});
  for (std::size_t i = 0; i < 2; ++i) {
    if (format->layout == InputFormat::planar_420)
      planes.push_back({luma + i * luma / 4, pitch / 2, row_bytes / 2, rows / 2});
    if (format->layout == InputFormat::planar_444)
      planes.push_back({luma + i * luma, pitch, row_bytes, rows});
  }
  for (std::size_t i = 1; i < planes.size(); ++i) {
    if (chroma_offsets[i - 1] != 0) planes[i].offset = chroma_offsets[i - 1];
  }
  return planes;
}

std::size_t InputShape::bytes() const {
  std::size_t end = 0;
  for (const Plane& plane : planes(width, height)) {
    end = std::max(end, plane.offset + (plane.rows - 1) * plane.pitch + plane.row_bytes);
  }
  return end;
}

void convert(const std::vector<std::uint8_t>& packed, const InputFormat& format, AVFrame& frame) {
  const Sampler sample(packed.data(), format, frame.width, frame.height);
  const AVPixFmtDescriptor& target = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  const int depth = target.comp[0].depth;
  for (int component = 0; component < 3; ++component) {
    const int shift = component > 0 ? target.log2_chroma_w : 0;
    const int row_shift = component > 0 ? target.log2_chroma_h : 0;
    for (int y = 0; y < frame.height >> row_shift; ++y) {
      std::uint8_t* row = frame.data[component] + y * frame.linesize[component];
      for (int x = 0; x < frame.width >> shift; ++x) {
        const int value = sample(component, x << shift, y << row_shift) >> (16 - depth);
        if (depth > 8) {
          reinterpret_cast<std::uint16_t*>(row)[x] = static_cast<std::uint16_t>(value);
        } else {
          row[x] = static_cast<std::uint8_t>(value);
        }
      }
    }
  }
}

}  // namespace cuvio::doubles::nvenc
