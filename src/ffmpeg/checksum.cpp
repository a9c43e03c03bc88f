#include "cuvio/checksum.hpp"

extern "C" {
#include <libavutil/imgutils.h>
#include <libavutil/md5.h>
}

#include <fmt/format.h>

#include <array>

#include "ffmpeg/host_frames.hpp"
#include "ffmpeg/pixel_formats.hpp"

namespace cuvio {
namespace {

AVPixelFormat layout_to_hash(PixelFormat format, const Track& track) {
  const auto stored =
      track.parameters ? static_cast<AVPixelFormat>(track.parameters->format) : AV_PIX_FMT_NONE;
  const bool is_decoded = stored != AV_PIX_FMT_NONE && detail::decoded_format(stored) == format;
  return is_decoded && sws_isSupportedOutput(stored) > 0 ? stored : detail::plain_twin(format);
}

}  // namespace

std::string md5(const Frame& frame, const Track& track) {
  const AVPixelFormat format = layout_to_hash(frame.format(), track);
  const detail::AvFrame picture = detail::make_av_picture(format, frame.width(), frame.height());
  detail::HostConverter().copy(frame.to_host(), *picture);

  const std::unique_ptr<AVMD5, void (*)(void*)> state(detail::allocated(av_md5_alloc()), av_free);
  av_md5_init(state.get());
  const int chroma_shift = av_pix_fmt_desc_get(format)->log2_chroma_h;
  for (int plane = 0; plane < av_pix_fmt_count_planes(format); ++plane) {
    const int rows = AV_CEIL_RSHIFT(frame.height(), plane == 1 || plane == 2 ? chroma_shift : 0);
    const int row_bytes = av_image_get_linesize(format, frame.width(), plane);
    for (int row = 0; row < rows; ++row) {
      av_md5_update(state.get(), picture->data[plane] + std::ptrdiff_t{row} * picture->linesize[plane],
                    row_bytes);
    }
  }
  std::array<std::uint8_t, 16> digest{};
  av_md5_final(state.get(), digest.data());
  std::string text;
  for (const std::uint8_t byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace cuvio
