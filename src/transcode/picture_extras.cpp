#include "transcode/picture_extras.hpp"

#include <algorithm>
#include <string_view>

#include "base/text.hpp"
#include "encode/back_ends.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

bool has_captions(const Packet& packet) {
  constexpr std::size_t header_bytes = 4096;
  const std::string_view head(reinterpret_cast<const char*>(packet.data().data()),
                              std::min(packet.data().size(), header_bytes));
  // The signature follows MPEG-2's start code for user data, or ATSC's provider code in an SEI message.
  using namespace std::string_view_literals;
  return head.find("\x01\xb2GA94\x03"sv) != std::string_view::npos ||
         head.find("\xb5\x00\x31GA94\x03"sv) != std::string_view::npos;
}

bool loses_transparency(const Track& video, const WriterOptions& writer) {
  // WebM keeps alpha beside the packets.
  const auto is_alpha_mode = [](const auto& tag) {
    return lower_case(tag.first) == "alpha_mode" && tag.second == "1";
  };
  if (std::ranges::any_of(video.tags, is_alpha_mode)) return true;

  const AVPixFmtDescriptor* const format =
      video.parameters ? av_pix_fmt_desc_get(static_cast<AVPixelFormat>(video.parameters->format)) : nullptr;
  if (format == nullptr ||
      (format->flags & (AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_PAL)) != AV_PIX_FMT_FLAG_ALPHA) {
    return false;
  }
  // One of libavcodec's other encoders may keep the alpha of RGB. That of YUV is not even decoded.
  return !names_libavcodec_encoder(writer.encoder) || (format->flags & AV_PIX_FMT_FLAG_RGB) == 0;
}

}  // namespace cuvio::detail
