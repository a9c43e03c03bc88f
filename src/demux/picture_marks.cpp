#include "demux/picture_marks.hpp"

#include <string_view>

#include "base/limits.hpp"
#include "bitstream/units.hpp"
#include "ffmpeg/appearance.hpp"
#include "ffmpeg/packets.hpp"

namespace cuvio::detail {
namespace {

/// The message flips first, and then turns anticlockwise.
Orientation display_orientation(ByteSpan message) {
  BitReader reader(message);
  if (reader.flag()) return {};  // It cancels an earlier one.
  const bool horizontal = reader.flag();
  const bool vertical = reader.flag();
  const int anticlockwise = static_cast<int>((reader.bits(16) + 0x2000) >> 14) * 90;
  if (reader.overran()) return {};
  const bool mirror = horizontal != vertical;
  return {(360 + (mirror ? anticlockwise : -anticlockwise) + (vertical ? 180 : 0)) % 360, mirror};
}

std::optional<StereoViews> frame_packing(ByteSpan message) {
  enum { side_by_side = 3, top_bottom = 4, frame_sequence = 5, right_first = 2 };
  BitReader reader(message);
  reader.golomb();
  if (reader.flag()) return std::nullopt;
  const std::uint32_t type = reader.bits(7);
  reader.skip(1);
  const std::uint32_t order = reader.bits(6);
  if (reader.overran() || type < side_by_side || type > frame_sequence) return std::nullopt;
  return StereoViews{type == side_by_side ? StereoPacking::side_by_side
                     : type == top_bottom ? StereoPacking::top_bottom
                                          : StereoPacking::frame_sequence,
                     order == right_first};
}

Appearance marks_in_sei(const Packet& packet, const Track& track) {
  enum { frame_packing_type = 45, display_orientation_type = 47 };
  const NalCodec codec = track.codec == "h264" ? NalCodec::h264 : NalCodec::hevc;
  Appearance marks;
  for (const ByteSpan unit : read_configuration(codec, track.extradata).framing.split(packet.data())) {
    for (const SeiMessage& message : sei_messages(codec, unit)) {
      if (message.type == frame_packing_type) marks.stereo = frame_packing(message.payload);
      if (message.type == display_orientation_type) marks.orientation = display_orientation(message.payload);
    }
  }
  return marks;
}

/// libavcodec reads Exif only as it decodes, which it does here at an eighth of the size.
Appearance marks_in_exif(const Packet& packet) {
  using namespace std::string_view_literals;
  const std::string_view bytes(reinterpret_cast<const char*>(packet.data().data()), packet.data().size());
  const AVCodec* const codec = avcodec_find_decoder(AV_CODEC_ID_MJPEG);
  if (codec == nullptr || bytes.substr(0, 1024).find("Exif\0\0"sv) == std::string_view::npos) return {};
  const AvCodecContext decoder = make_codec_context(codec);
  decoder->lowres = codec->max_lowres;
  decoder->max_pixels = max_padded_pixels;
  const AvFrame picture = make_av_frame();
  const bool decoded = avcodec_open2(decoder.get(), codec, nullptr) >= 0 &&
                       avcodec_send_packet(decoder.get(), PacketPayload::to_av(packet).get()) >= 0 &&
                       avcodec_receive_frame(decoder.get(), picture.get()) >= 0;
  return decoded ? appearance_of(*picture) : Appearance();
}

}  // namespace

bool may_have_picture_marks(const Track& track) {
  return track.kind == TrackKind::video && track.video.width > 0 &&
         (track.codec == "h264" || track.codec == "hevc" || track.codec == "mjpeg");
}

void read_picture_marks(const Packet& first, Track& track) {
  const Appearance marks = track.codec == "mjpeg" ? marks_in_exif(first) : marks_in_sei(first, track);
  Appearance& appearance = track.video.appearance;
  if (appearance.orientation == Orientation{}) appearance.orientation = marks.orientation;
  if (!appearance.stereo) appearance.stereo = marks.stereo;
}

}  // namespace cuvio::detail
