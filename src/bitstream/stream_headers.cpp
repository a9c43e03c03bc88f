#include "bitstream/stream_headers.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "bitstream/frame_messages.hpp"
#include "bitstream/hdr_messages.hpp"
#include "bitstream/obus.hpp"
#include "ffmpeg/packets.hpp"
#include "ffmpeg/tracks.hpp"

namespace cuvio::detail {
namespace {

constexpr int sei_kind = 100;  // After all parameter sets.
constexpr std::uint8_t vc1_frame = 0x0d;

void skip_profile_tier_level(BitReader& reader, std::uint32_t sub_layers) {
  reader.skip(96);
  if (sub_layers == 0) return;
  std::size_t bits = 0;
  for (std::uint32_t layer = 0; layer < 8; ++layer) {
    const bool has_profile = reader.flag();
    const bool has_level = reader.flag();
    if (layer < sub_layers) bits += (has_profile ? 88 : 0) + (has_level ? 8 : 0);
  }
  reader.skip(bits);
}

/// Nothing if the unit is no parameter set.
std::optional<int> parameter_set_id(NalCodec codec, ByteSpan unit) {
  enum { h264_sps = 7, h264_pps = 8, hevc_vps = 32, hevc_sps = 33, hevc_pps = 34 };
  const int type = nal_type(codec, unit);
  if (codec == NalCodec::h264 ? type != h264_sps && type != h264_pps : type < hevc_vps || type > hevc_pps) {
    return std::nullopt;
  }
  const ByteVector payload = nal_payload(codec, unit, 128);
  BitReader reader(payload);
  if (type == h264_sps) reader.skip(24);
  if (type == hevc_sps) skip_profile_tier_level(reader, reader.bits(8) >> 1 & 7);
  const std::uint32_t id = type == hevc_vps ? reader.bits(4) : reader.golomb();
  if (reader.overran() || id > 255) return std::nullopt;
  return static_cast<int>(id);
}

/// libavcodec works around faults of old x264 builds, which it knows from this message.
bool names_x264_build(const SeiMessage& message) {
  constexpr int unregistered_user_data = 5;
  constexpr std::size_t uuid_bytes = 16;
  const std::string_view text(reinterpret_cast<const char*>(message.payload.data()), message.payload.size());
  return message.type == unregistered_user_data && text.size() > uuid_bytes &&
         text.substr(uuid_bytes).starts_with("x264 - core");
}

bool starts_with_start_code(ByteSpan data) { return BitReader(data).bits(24) == 1; }

}  // namespace

StreamHeaders::StreamHeaders(const Track& track) : codec_(codec_id_of(track)) {
  read_extradata(track.extradata);
}

bool StreamHeaders::observe_extradata(const Packet& packet) {
  const ByteSpan extradata = PacketPayload::side_data(packet, AV_PKT_DATA_NEW_EXTRADATA);
  if (!extradata.empty()) read_extradata(extradata);
  return !extradata.empty();
}

bool StreamHeaders::observe(const Packet& packet) {
  changed_ = false;
  read_data(packet.data());
  return changed_;
}

void StreamHeaders::read_messages(const Packet& packet, FrameProperties& frame) const {
  if (has_nal_units()) read_sei_messages(packet.data(), nal_codec(), framing_, frame);
  if (codec_ == AV_CODEC_ID_MPEG2VIDEO) read_mpeg2_captions(packet.data(), frame);
}

void StreamHeaders::read_extradata(ByteSpan extradata) {
  if (!has_nal_units()) return read_data(extradata);
  const NalConfiguration configuration = read_configuration(nal_codec(), extradata);
  framing_ = configuration.framing;
  for (const ByteSpan unit : configuration.units) read_nal_unit(unit);
}

void StreamHeaders::read_data(ByteSpan data) {
  switch (codec_) {
    case AV_CODEC_ID_H264:
    case AV_CODEC_ID_HEVC:
      for (const ByteSpan unit : framing_.split(data)) read_nal_unit(unit);
      break;
    case AV_CODEC_ID_AV1:
      read_obus(data);
      break;
    case AV_CODEC_ID_MPEG1VIDEO:
    case AV_CODEC_ID_MPEG2VIDEO:
    case AV_CODEC_ID_MPEG4:
      read_sequence_header(data);
      break;
    case AV_CODEC_ID_VC1:
      for (const ByteSpan unit : framing_.split(data)) {
        // The sequence header is 0x0f, and the entry point that follows it 0x0e.
        if (unit[0] == 0x0f || unit[0] == 0x0e) keep({-unit[0], 0}, {unit.data() - 3, unit.size() + 3});
      }
      break;
    default:
      break;
  }
}

void StreamHeaders::read_nal_unit(ByteSpan unit) {
  const NalCodec codec = nal_codec();
  if (!in_base_layer(codec, unit)) return;
  while (unit.size() > 1 && unit.back() == 0) unit = unit.first(unit.size() - 1);
  if (const std::optional<int> id = parameter_set_id(codec, unit)) keep({nal_type(codec, unit), *id}, unit);
  for (const SeiMessage& message : sei_messages(codec, unit)) {
    if (read_hdr_sei(message, hdr_) || names_x264_build(message)) {
      keep({sei_kind, message.type}, sei_unit(codec, message));
    }
  }
}

void StreamHeaders::read_obus(ByteSpan data) {
  for (const Obu& obu : split_obus(data)) {
    if (obu.type == Obu::sequence_header) keep({obu.type, 0}, obu.whole);
    if (obu.type == Obu::metadata && read_hdr_obu(obu.payload, hdr_))
      keep({obu.type, obu.payload[0]}, obu.whole);
  }
}

/// Keeps all that stands before the first picture or group, if a sequence header or object layer is in it.
void StreamHeaders::read_sequence_header(ByteSpan data) {
  const bool mpeg4 = codec_ == AV_CODEC_ID_MPEG4;
  bool found = false;
  std::size_t size = data.size();
  for (const ByteSpan unit : framing_.split(data)) {
    const int code = unit[0];
    found = found || (mpeg4 ? code >> 4 == 2 : code == 0xb3);
    if (mpeg4 ? code == 0xb3 || code == 0xb6 : code == 0xb8 || code == 0) {
      size = unit.data() - 3 - data.data();
      break;
    }
  }
  if (found) keep({0, 0}, data.first(size));
}

void StreamHeaders::keep(Key key, ByteSpan unit) {
  ByteVector& kept = units_[key];
  if (std::equal(kept.begin(), kept.end(), unit.begin(), unit.end())) return;
  kept.assign(unit.begin(), unit.end());
  changed_ = true;
}

Packet StreamHeaders::in_front_of(const Packet& packet) const {
  if (units_.empty()) return packet;
  ByteVector bytes;
  ByteSpan rest = packet.data();
  if (codec_ == AV_CODEC_ID_AV1) {
    // A temporal unit has to begin with its delimiter.
    const std::vector<Obu> obus = split_obus(rest);
    if (!obus.empty() && obus[0].type == Obu::temporal_delimiter) append(obus[0].whole, bytes);
    rest = rest.subspan(bytes.size());
  }
  for (const auto& [key, unit] : units_) has_nal_units() ? framing_.append(unit, bytes) : append(unit, bytes);
  if (codec_ == AV_CODEC_ID_VC1 && !starts_with_start_code(rest))
    bytes.insert(bytes.end(), {0, 0, 1, vc1_frame});
  append(rest, bytes);
  return PacketPayload::with_data(packet, bytes);
}

ByteSpan StreamHeaders::with_start_codes(const Packet& packet, ByteVector& scratch) const {
  scratch.clear();
  if (framing_.length_bytes > 0) {
    for (const ByteSpan unit : framing_.split(packet.data())) Framing{}.append(unit, scratch);
  } else if (codec_ == AV_CODEC_ID_VC1 && !starts_with_start_code(packet.data())) {
    scratch = {0, 0, 1, vc1_frame};
    append(packet.data(), scratch);
  } else {
    return packet.data();
  }
  return scratch;
}

}  // namespace cuvio::detail
