#include "nvcuvid/av1_sequence.hpp"

#include <algorithm>
#include <bit>

namespace cuvio::doubles::nvcuvid {
namespace {

std::optional<Av1Sequence> read_header(std::span<const std::uint8_t> header) {
  std::size_t position = 0;
  const auto bits = [&](unsigned count) {
    unsigned value = 0;
    for (; count > 0; --count, ++position)
      value =
          value << 1 | (position / 8 < header.size() ? header[position / 8] >> (7 - position % 8) & 1 : 0);
    return value;
  };
  bits(4);             // The profile, and whether it is a still picture.
  if (bits(1) != 0) {  // The reduced header has only a level.
    bits(5);
  } else if (bits(1) != 0) {
    return std::nullopt;
  } else {
    const bool has_delays = bits(1) != 0;
    for (unsigned points = bits(5) + 1; points > 0; --points) {
      bits(12);
      if (bits(5) > 7) bits(1);  // High levels have a tier.
      if (has_delays && bits(1) != 0) bits(4);
    }
  }
  const unsigned width_bits = bits(4) + 1;
  const unsigned height_bits = bits(4) + 1;
  Av1Sequence sequence{bits(width_bits) + 1, bits(height_bits) + 1};
  // The flag for film grain comes last, before the 1 that ends the header.
  position = header.size() * 8 - std::countr_zero(header.back()) - 2;
  sequence.film_grain = bits(1) != 0;
  return sequence;
}

}  // namespace

std::optional<Av1Sequence> find_av1_sequence(std::span<const std::uint8_t> packet) {
  constexpr int sequence_header = 1;
  // Such a header is short, and only a temporal delimiter comes before it: their sizes take one byte.
  while (packet.size() > 2 && packet[1] < 0x80) {
    const auto body = packet.subspan(2, std::min<std::size_t>(packet[1], packet.size() - 2));
    if ((packet[0] >> 3 & 15) == sequence_header && body.size() > 1) return read_header(body);
    packet = packet.subspan(2 + body.size());
  }
  return std::nullopt;
}

}  // namespace cuvio::doubles::nvcuvid
