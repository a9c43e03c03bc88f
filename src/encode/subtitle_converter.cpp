#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "encode/track_converter.hpp"
#include "ffmpeg/packets.hpp"

namespace cuvio::detail {
namespace {

/// FFmpeg's text decoders all deliver ASS events, and its text encoders all take them.
class SubtitleConverter final : public TrackConverter {
 public:
  SubtitleConverter(const Track& source, const std::string& codec) : TrackConverter(source, codec.c_str()) {
    if ((decoder().codec_descriptor->props & AV_CODEC_PROP_TEXT_SUB) == 0) {
      fail(ErrorCode::unsupported, "its subtitles are pictures, not text");
    }
    const int size = decoder().subtitle_header_size;
    encoder().subtitle_header = static_cast<std::uint8_t*>(allocated(av_mallocz(size + 1)));
    encoder().subtitle_header_size = size;
    if (size > 0) std::memcpy(encoder().subtitle_header, decoder().subtitle_header, size);
    encoder().time_base = {1, 1000};
    open_encoder();
  }

  void send(const Packet& packet, PacketQueue& packets) override {
    AVSubtitle subtitle{};
    int decoded = 0;
    const int status =
        avcodec_decode_subtitle2(&decoder(), &subtitle, &decoded, PacketPayload::to_av(packet).get());
    if (status < 0 || decoded == 0) return;
    const std::unique_ptr<AVSubtitle, void (*)(AVSubtitle*)> owner(&subtitle, avsubtitle_free);
    if (subtitle.num_rects == 0) return;
    const int size =
        avcodec_encode_subtitle(&encoder(), text_.data(), static_cast<int>(text_.size()), &subtitle);
    if (size <= 0) return;
    Packet& converted = packets.emplace_back(std::span(text_.data(), size));
    converted.pts = converted.dts = packet.pts;
    converted.duration = packet.duration;
    converted.time_base = packet.time_base;
    converted.key_frame = true;
  }

  void flush(PacketQueue& /*packets*/) override {}

 private:
  std::vector<std::uint8_t> text_ = std::vector<std::uint8_t>(1 << 16);
};

}  // namespace

std::unique_ptr<TrackConverter> open_subtitle_converter(const Track& source, const std::string& codec) {
  return std::make_unique<SubtitleConverter>(source, codec);
}

}  // namespace cuvio::detail
