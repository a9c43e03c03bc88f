#pragma once

// The codecs' scanners, for PictureScanner::make().

#include <memory>

#include "bitstream/picture_scanner.hpp"
#include "ffmpeg/av.hpp"

namespace cuvio::detail {

std::unique_ptr<PictureScanner> make_h264_scanner(const Track& track);
std::unique_ptr<PictureScanner> make_hevc_scanner(const Track& track);
std::unique_ptr<PictureScanner> make_mpeg_scanner(const Track& track);  ///< MPEG-1, -2, -4, VC-1 and WMV3.
std::unique_ptr<PictureScanner> make_vpx_av1_scanner(const Track& track);

/// libavcodec's header parser for a track, fed whole packets.
class HeaderParser {
 public:
  explicit HeaderParser(const Track& track);

  /// Valid until the next call.
  const AVCodecParserContext& parse(const Packet& packet);

 private:
  void open(const Track& track);

  struct Closer {
    void operator()(AVCodecParserContext* parser) const noexcept { av_parser_close(parser); }
  };

  Track track_;
  AvCodecContext codec_;
  std::unique_ptr<AVCodecParserContext, Closer> parser_;
};

/// An order that sorts by `period` first and by `position` within it.
constexpr std::int64_t order_of(std::int64_t period, std::int32_t position) {
  return period * (std::int64_t{1} << 32) + position;
}

}  // namespace cuvio::detail
