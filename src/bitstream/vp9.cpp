#include "bitstream/vp9.hpp"

#include <algorithm>

namespace cuvio::detail {
namespace {

void skip_color_config(BitReader& reader, std::uint32_t profile) {
  if (profile >= 2) reader.skip(1);
  const bool is_rgb = reader.bits(3) == 7;
  if (!is_rgb) reader.skip(1);
  if (profile % 2 == 1) reader.skip(is_rgb ? 1 : 3);
}

}  // namespace

Vp9Header read_vp9_header(ByteSpan frame) {
  BitReader reader(frame);
  if (reader.bits(2) != 2) return {};
  const std::uint32_t low_profile_bit = reader.bits(1);
  const std::uint32_t profile = low_profile_bit + 2 * reader.bits(1);
  if (profile == 3) reader.skip(1);
  if (reader.flag()) return {.shown = true, .repeated_slot = static_cast<int>(reader.bits(3))};

  Vp9Header header{!reader.flag(), reader.flag(), std::nullopt, 0xff};
  if (header.key) return header;
  const bool error_resilient = reader.flag();
  const bool intra_only = !header.shown && reader.flag();
  if (!error_resilient) reader.skip(2);
  if (intra_only) reader.skip(24);
  if (intra_only && profile > 0) skip_color_config(reader, profile);
  header.refreshed_slots = reader.bits(vp9_reference_slots);
  return header;
}

std::vector<ByteSpan> split_vp9_frames(ByteSpan packet) {
  // The sizes stand at the packet's end, between two equal marker bytes.
  const std::uint8_t marker = packet.empty() ? 0 : packet.back();
  const std::size_t count = (marker & 7) + 1;
  const std::size_t size_bytes = (marker >> 3 & 3) + 1;
  const std::size_t index_bytes = 2 + count * size_bytes;
  if ((marker & 0xe0) != 0xc0 || index_bytes > packet.size() ||
      packet[packet.size() - index_bytes] != marker) {
    return {packet};
  }
  const ByteSpan sizes = packet.last(index_bytes - 1);
  std::vector<ByteSpan> frames;
  for (std::size_t frame = 0; frame < count; ++frame) {
    std::size_t size = 0;
    for (std::size_t byte = 0; byte < size_bytes; ++byte)
      size |= std::size_t{sizes[frame * size_bytes + byte]} << 8 * byte;
    frames.push_back(packet.first(std::min(size, packet.size())));
    packet = packet.subspan(frames.back().size());
  }
  return frames;
}

std::vector<std::uint8_t> grey_vp9_frame(unsigned width, unsigned height, int bits) {
  // Coded data that is all zeros chooses the first value of everything: whole superblocks, predicted from the
  // mean of their neighbours, with no residual. A superblock takes some 20 bytes, and the rest is padding.
  constexpr unsigned probability_bytes = 8;
  constexpr unsigned superblock_bytes = 64;
  const unsigned columns = (width + 63) / 64;
  const unsigned rows = (height + 63) / 64;

  std::vector<std::uint8_t> frame;
  unsigned written = 0;
  const auto put = [&](unsigned value, int count) {
    for (; count-- > 0; ++written) {
      if (written % 8 == 0) frame.push_back(0);
      frame.back() |= (value >> count & 1) << (7 - written % 8);
    }
  };
  put(2, 2);                 // frame_marker
  put(bits > 8 ? 1 : 0, 2);  // Profile 2 or 0, with its low bit first.
  put(0b0011, 4);            // A key frame that is shown and error-resilient.
  put(0x498342, 24);         // frame_sync_code
  if (bits > 8) put(bits == 12 ? 1 : 0, 1);
  put(0, 4);  // Colour space and range.
  put(width - 1, 16);
  put(height - 1, 16);
  put(0, 1 + 2 + 10);            // No render size, frame context 0, no loop filter.
  put(1, 8);                     // base_q_idx, of which 0 would mean lossless.
  put(0, 3 + 1);                 // No quantiser deltas, no segmentation.
  put(0, columns >= 8 ? 2 : 1);  // One tile. A narrow frame has no choice of tile columns.
  put(probability_bytes, 16);
  frame.resize(frame.size() + probability_bytes + std::size_t{columns} * rows * superblock_bytes);
  return frame;
}

}  // namespace cuvio::detail
