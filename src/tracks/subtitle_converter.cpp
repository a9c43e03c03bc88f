#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "base/fail.hpp"
#include "base/packet_times.hpp"
#include "ffmpeg/packets.hpp"
#include "tracks/track_converter.hpp"

namespace cuvio::detail {
namespace {

constexpr Rational milliseconds{1, 1000};
constexpr std::int64_t max_time = std::int64_t{1} << 60;
constexpr std::size_t max_cues_at_once = 16;

// For a cue that does not say how long it lasts, unless another follows sooner.
constexpr std::int64_t usual_duration = 5000;

/// An ASS event has its text after eight other fields.
std::string text_of(const std::string& event) {
  std::size_t start = 0;
  for (int field = 0; field < 8; ++field) start = event.find(',', start) + 1;
  return event.substr(start);
}

/// FFmpeg's text decoders all deliver ASS events, and its text encoders all take them.
class SubtitleConverter final : public Recoder {
 public:
  SubtitleConverter(const Track& source, const std::string& codec)
      : Recoder(source, codec.c_str()), one_at_a_time_(codec == "mov_text") {
    if ((decoder().codec_descriptor->props & AV_CODEC_PROP_TEXT_SUB) == 0) {
      fail(ErrorCode::unsupported, "its subtitles are pictures, not text");
    }
    const int size = decoder().subtitle_header_size;
    encoder().subtitle_header = static_cast<std::uint8_t*>(allocated(av_mallocz(size + 1)));
    encoder().subtitle_header_size = size;
    if (size > 0) std::memcpy(encoder().subtitle_header, decoder().subtitle_header, size);
    encoder().time_base = to_av(milliseconds);
    open_encoder();
  }

  void send(const Packet& packet, PacketQueue& packets) override {
    AVSubtitle subtitle{};
    int decoded = 0;
    const int status =
        avcodec_decode_subtitle2(&decoder(), &subtitle, &decoded, PacketPayload::to_av(packet).get());
    const std::unique_ptr<AVSubtitle, void (*)(AVSubtitle*)> owner(&subtitle, avsubtitle_free);
    const std::int64_t start = rescale(packet.pts, packet.time_base, milliseconds);
    if (status < 0 || start < -max_time || start > max_time) return note_damage();
    const std::int64_t duration =
        std::min(rescale(packet.duration, packet.time_base, milliseconds), max_time);
    for (Cue& cue : cues_) {
      if (cue.is_open) cue.end = std::min(cue.end, start);
    }
    show_until(start, packets);
    for (const AVSubtitleRect* rect : std::span(subtitle.rects, subtitle.num_rects)) {
      if (rect->ass == nullptr || text_of(rect->ass).empty()) continue;
      const Cue cue{rect->ass, start + (duration > 0 ? duration : usual_duration), duration <= 0};
      if (!one_at_a_time_ && !cue.is_open) {
        encode(cue.event, start, cue.end, packets);
      } else if (cues_.size() < max_cues_at_once) {
        cues_.push_back(cue);
      }
    }
  }

  void reach(double seconds, PacketQueue& packets) override {
    if (!cues_.empty()) show_until(to_ticks(seconds, milliseconds), packets);
  }

  void flush(PacketQueue& packets) override { show_until(2 * max_time, packets); }

 private:
  struct Cue {
    std::string event;
    std::int64_t end;
    bool is_open;
  };

  /// MP4's cues cannot overlap, so those that do become one for as long as they do.
  void show_until(std::int64_t time, PacketQueue& packets) {
    for (;;) {
      std::erase_if(cues_, [&](const Cue& cue) { return cue.end <= now_; });
      if (cues_.empty() || now_ >= time) break;
      std::string event = cues_.front().event;
      for (const Cue& cue : std::span(cues_).subspan(1)) {
        // Effects in ASS draw one text in several layers.
        if (!event.ends_with(text_of(cue.event))) event += "\\N{\\r}" + text_of(cue.event);
      }
      const std::int64_t end = std::min(time, std::ranges::min(cues_, {}, &Cue::end).end);
      encode(event, now_, end, packets);
      now_ = end;
    }
    now_ = std::max(now_, time);
  }

  void encode(std::string event, std::int64_t start, std::int64_t end, PacketQueue& packets) {
    AVSubtitleRect rect{};
    rect.type = SUBTITLE_ASS;
    rect.ass = event.data();
    AVSubtitleRect* rects = &rect;
    AVSubtitle subtitle{};
    subtitle.num_rects = 1;
    subtitle.rects = &rects;
    const int size =
        avcodec_encode_subtitle(&encoder(), text_.data(), static_cast<int>(text_.size()), &subtitle);
    if (size < 0) note_damage();
    if (size <= 0) return;
    Packet& converted = packets.emplace_back(std::span(text_.data(), size));
    converted.pts = converted.dts = start;
    converted.duration = end - start;
    converted.time_base = milliseconds;
    converted.key_frame = true;
  }

  bool one_at_a_time_;
  std::vector<Cue> cues_;  // On show from `now_` on, and not yet written.
  std::int64_t now_ = -max_time;
  std::vector<std::uint8_t> text_ = std::vector<std::uint8_t>(1 << 16);
};

}  // namespace

std::unique_ptr<TrackConverter> open_subtitle_converter(const Track& source, const std::string& codec) {
  return std::make_unique<SubtitleConverter>(source, codec);
}

}  // namespace cuvio::detail
