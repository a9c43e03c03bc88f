#include "bitstream/obus.hpp"
#include "bitstream/scanners.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {
namespace {

struct FrameKind {
  bool key = false;
  bool shown = false;
};

FrameKind read_vp8(ByteSpan data) { return {(data[0] & 1) == 0, (data[0] & 0x10) != 0}; }

FrameKind read_vp9_frame(ByteSpan frame) {
  BitReader reader(frame);
  if (reader.bits(2) != 2) return {};
  if (reader.bits(2) == 3) reader.skip(1);
  const bool shows_existing = reader.flag();
  if (shows_existing) return {false, true};
  return {!reader.flag(), reader.flag()};
}

/// A superframe packs hidden frames in front of a shown one, and lists their sizes at its end.
FrameKind read_vp9(ByteSpan data) {
  FrameKind kind = read_vp9_frame(data);
  const std::uint8_t marker = data.back();
  const std::size_t frames = (marker & 7) + 1;
  const std::size_t size_bytes = (marker >> 3 & 3) + 1;
  const std::size_t index_bytes = 2 + frames * size_bytes;
  if ((marker & 0xe0) != 0xc0 || index_bytes > data.size() || data[data.size() - index_bytes] != marker)
    return kind;

  const ByteSpan sizes = data.last(index_bytes - 1);
  std::size_t offset = 0;
  for (std::size_t frame = 0; frame < frames && offset < data.size(); ++frame) {
    kind.shown = kind.shown || read_vp9_frame(data.subspan(offset)).shown;
    for (std::size_t byte = 0; byte < size_bytes; ++byte) {
      offset += std::size_t{sizes[frame * size_bytes + byte]} << 8 * byte;
    }
  }
  return kind;
}

/// These codecs show their frames in decoding order, and a key frame resets all state.
class VpxAv1Scanner : public PictureScanner {
 public:
  explicit VpxAv1Scanner(const Track& track) : codec_(codec_id_of(track)) {
    if (codec_ == AV_CODEC_ID_AV1) read_av1(track.extradata);
  }

  Picture scan(const Packet& packet) override {
    const ByteSpan data = packet.data();
    const FrameKind kind = codec_ == AV_CODEC_ID_VP8   ? read_vp8(data)
                           : codec_ == AV_CODEC_ID_VP9 ? read_vp9(data)
                                                       : read_av1(data);
    // The container's flag covers the rarer starting points, such as VP9's intra-only frames.
    const Entry entry = kind.key ? Entry::closed : packet.key_frame ? Entry::inexact : Entry::none;
    return {.entry = entry, .shown = kind.shown, .order = packets_++};
  }

 private:
  FrameKind read_av1(ByteSpan data) {
    FrameKind kind;
    bool first = true;
    for (const Obu& obu : split_obus(data)) {
      BitReader reader(obu.payload);
      if (obu.type == Obu::sequence_header) still_pictures_ = (reader.bits(5) & 1) != 0;
      if (obu.type != Obu::frame && obu.type != Obu::frame_header) continue;
      if (still_pictures_) return {true, true};
      const bool shows_existing = reader.flag();
      const bool key = !shows_existing && reader.bits(2) == 0;
      const bool shown = shows_existing || reader.flag();
      // A key frame that is shown later leaves the earlier references in place.
      if (first) kind.key = key && shown;
      kind.shown = kind.shown || shown;
      first = false;
    }
    return kind;
  }

  AVCodecID codec_;
  bool still_pictures_ = false;
  std::int64_t packets_ = 0;
};

}  // namespace

std::unique_ptr<PictureScanner> make_vpx_av1_scanner(const Track& track) {
  return std::make_unique<VpxAv1Scanner>(track);
}

}  // namespace cuvio::detail
