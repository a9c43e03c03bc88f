#include "bitstream/hdr_messages.hpp"

namespace cuvio::detail {
namespace {

/// The same numbers come in other orders and units in each syntax.
struct MasteringSyntax {
  std::array<int, 3> colors;
  double coordinate_steps;
  double max_steps;
  double min_steps;
};

bool read_mastering(ByteSpan bytes, const MasteringSyntax& syntax, HdrMetadata& hdr) {
  BitReader reader(bytes);
  const auto point = [&] {
    return Chromaticity{reader.bits(16) / syntax.coordinate_steps, reader.bits(16) / syntax.coordinate_steps};
  };
  MasteringDisplay display;
  for (const int color : syntax.colors) display.primaries[color] = point();
  display.white_point = point();
  display.max_nits = reader.bits(32) / syntax.max_steps;
  display.min_nits = reader.bits(32) / syntax.min_steps;
  if (reader.overran()) return false;
  hdr.mastering_display = display;
  return true;
}

bool read_light(ByteSpan bytes, HdrMetadata& hdr) {
  BitReader reader(bytes);
  const ContentLight light{static_cast<int>(reader.bits(16)), static_cast<int>(reader.bits(16))};
  if (reader.overran()) return false;
  hdr.content_light = light;
  return true;
}

}  // namespace

bool read_hdr_sei(const SeiMessage& message, HdrMetadata& hdr) {
  constexpr int mastering_display = 137;
  constexpr int content_light = 144;
  if (message.type == content_light) return read_light(message.payload, hdr);
  return message.type == mastering_display &&
         read_mastering(message.payload, {{1, 2, 0}, 50000, 10000, 10000}, hdr);
}

bool read_hdr_obu(ByteSpan metadata_payload, HdrMetadata& hdr) {
  constexpr int content_light = 1;
  constexpr int mastering_display = 2;
  if (metadata_payload.empty()) return false;
  const ByteSpan body = metadata_payload.subspan(1);
  if (metadata_payload[0] == content_light) return read_light(body, hdr);
  return metadata_payload[0] == mastering_display &&
         read_mastering(body, {{0, 1, 2}, 65536, 256, 16384}, hdr);
}

}  // namespace cuvio::detail
