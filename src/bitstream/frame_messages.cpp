#include "bitstream/frame_messages.hpp"

#include <algorithm>
#include <string_view>

#include "ffmpeg/packets.hpp"
#include "ffmpeg/user_data.hpp"

namespace cuvio::detail {
namespace {

using namespace std::string_view_literals;

constexpr int registered_user_data = 4;
constexpr int unregistered_user_data = 5;

constexpr auto atsc_provider = "\xb5\x00\x31"sv;  // In ITU-T T.35's codes.
constexpr auto atsc_captions = "GA94\x03"sv;
constexpr std::uint8_t captions_are_present = 0x40;
constexpr std::size_t most_triples = 31;  // In one message. It is also the mask of their count.

/// Removes the prefix, if the bytes begin with it.
bool take(ByteSpan& bytes, std::string_view prefix) {
  if (!std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).starts_with(prefix))
    return false;
  bytes = bytes.subspan(prefix.size());
  return true;
}

void read_captions(ByteSpan data, FrameProperties& frame) {
  if (!take(data, atsc_captions) || data.size() < 2 || (data[0] & captions_are_present) == 0) return;
  const std::size_t triples = std::min(data[0] & most_triples, (data.size() - 2) / caption_triple_bytes);
  append(data.subspan(2, triples * caption_triple_bytes), frame.captions);
}

SeiMessage caption_message(ByteSpan triples) {
  SeiMessage message{registered_user_data, {}};
  ByteVector& bytes = message.payload;
  for (const std::string_view part : {atsc_provider, atsc_captions})
    bytes.insert(bytes.end(), part.begin(), part.end());
  constexpr std::uint8_t reserved_bit = 0x80;
  constexpr std::uint8_t marker = 0xff;
  bytes.push_back(reserved_bit | captions_are_present | triples.size() / caption_triple_bytes);
  bytes.push_back(marker);
  append(triples, bytes);
  bytes.push_back(marker);
  return message;
}

bool is_slice(NalCodec codec, ByteSpan unit) {
  const int type = nal_type(codec, unit);
  return codec == NalCodec::h264 ? type >= 1 && type <= 5 : type < 32;
}

}  // namespace

void read_sei_messages(ByteSpan packet, NalCodec codec, Framing framing, FrameProperties& frame) {
  for (const ByteSpan unit : framing.split(packet)) {
    if (!in_base_layer(codec, unit)) continue;
    for (const SeiMessage& message : sei_messages(codec, unit)) {
      ByteSpan payload = message.payload;
      if (message.type == unregistered_user_data) add_user_data(payload, frame);
      if (message.type == registered_user_data && take(payload, atsc_provider)) read_captions(payload, frame);
    }
  }
}

void read_mpeg2_captions(ByteSpan packet, FrameProperties& frame) {
  for (ByteSpan unit : Framing().split(packet)) {
    if (take(unit, "\xb2")) read_captions(unit, frame);
  }
}

ByteVector sei_units_of(const FrameProperties& frame, NalCodec codec, Framing framing) {
  ByteVector units;
  for (ByteSpan rest = frame.captions; !rest.empty();) {
    const ByteSpan part = rest.first(std::min(rest.size(), most_triples * caption_triple_bytes));
    framing.append(sei_unit(codec, caption_message(part)), units);
    rest = rest.subspan(part.size());
  }
  for (const UserData& data : frame.user_data)
    framing.append(sei_unit(codec, {unregistered_user_data, payload_of(data)}), units);
  return units;
}

Packet with_sei_units(const Packet& packet, ByteSpan units, NalCodec codec, Framing framing) {
  const ByteSpan data = packet.data();
  for (const ByteSpan unit : framing.split(data)) {
    if (!is_slice(codec, unit)) continue;
    // A fourth byte of the start code stays in front, where a picture's first unit needs it.
    const std::size_t at = unit.data() - data.data() - (framing.length_bytes > 0 ? framing.length_bytes : 3);
    ByteVector bytes;
    bytes.reserve(data.size() + units.size());
    for (const ByteSpan part : {data.first(at), units, data.subspan(at)}) append(part, bytes);
    return PacketPayload::with_data(packet, bytes);
  }
  return packet;
}

}  // namespace cuvio::detail
