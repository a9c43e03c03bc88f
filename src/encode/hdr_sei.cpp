#include "encode/hdr_sei.hpp"

#include <cmath>

namespace cuvio::detail {
namespace {

constexpr int mastering_display_type = 137;
constexpr int content_light_type = 144;

void append(SeiMessage& message, double value, int bytes) {
  const auto number = static_cast<std::uint32_t>(std::llround(value));
  while (bytes-- > 0) message.payload.push_back(static_cast<std::uint8_t>(number >> (8 * bytes)));
}

}  // namespace

std::vector<SeiMessage> hdr_sei_messages(const HdrMetadata& hdr) {
  std::vector<SeiMessage> messages;
  if (const auto& display = hdr.mastering_display) {
    SeiMessage& message = messages.emplace_back(SeiMessage{mastering_display_type, {}});
    const auto& [red, green, blue] = display->primaries;
    for (const Chromaticity& point : {green, blue, red, display->white_point}) {
      append(message, point.x * 50000, 2);
      append(message, point.y * 50000, 2);
    }
    append(message, display->max_nits * 10000, 4);
    append(message, display->min_nits * 10000, 4);
  }
  if (const auto& light = hdr.content_light) {
    SeiMessage& message = messages.emplace_back(SeiMessage{content_light_type, {}});
    append(message, light->max_nits, 2);
    append(message, light->max_average_nits, 2);
  }
  return messages;
}

}  // namespace cuvio::detail
