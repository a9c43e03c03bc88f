#include <bit>
#include <vector>

#include "support/clips.hpp"

namespace cuvio::test {
namespace {

constexpr int macroblocks_per_field = 4 * 2;

class UnitWriter {
 public:
  explicit UnitWriter(unsigned header) { bits(header, 8); }

  UnitWriter& bits(unsigned value, unsigned count) {
    while (count-- > 0) bits_.push_back((value >> count & 1) != 0);
    return *this;
  }
  UnitWriter& golomb(unsigned value) { return bits(value + 1, 2 * std::bit_width(value + 1) - 1); }
  UnitWriter& align() { return bits(0, (8 - bits_.size() % 8) % 8); }

  /// No field here makes two zero bytes in a row, so nothing needs escaping.
  std::string finish() {
    bits(1, 1).align();
    std::string bytes("\0\0\0\1", 4);
    for (std::size_t at = 0; at < bits_.size(); ++at) {
      if (at % 8 == 0) bytes += '\0';
      bytes.back() = static_cast<char>(bytes.back() << 1 | (bits_[at] ? 1 : 0));
    }
    return bytes;
  }

 private:
  std::vector<bool> bits_;
};

std::string sequence_parameter_set() {
  UnitWriter sequence(0x67);
  sequence.bits(77, 8).bits(0, 8).bits(30, 8).golomb(0);  // Main profile, level 3.
  sequence.golomb(4).golomb(2).golomb(2).bits(0, 1);      // 8-bit frame numbers, no reordering, 2 references.
  sequence.golomb(3).golomb(1).bits(0b00100, 5);          // 4 by 2 macroblock pairs, coded as fields.
  return sequence.finish();
}

/// `variant` changes only a quantiser that nothing uses.
std::string picture_parameter_set(int variant) {
  UnitWriter picture(0x68);
  picture.golomb(0).golomb(0).bits(0, 2).golomb(0).golomb(0).golomb(0).bits(0, 3);
  picture.golomb(variant).golomb(0).golomb(0).bits(0b100, 3);
  return picture.finish();
}

void write_raw_macroblock(UnitWriter& slice, unsigned type, int seed) {
  slice.golomb(type).align();
  for (int sample = 0; sample < 384; ++sample) slice.bits(16 + (seed * 37 + sample) % 200, 8);
}

/// The first frame of a group is raw samples. Each later field replaces one macroblock and keeps the rest.
std::string field(int frame, int references_before, bool is_reference, int bottom) {
  const bool intra = references_before == 0;
  const bool idr = intra && bottom == 0;
  UnitWriter slice(idr ? 0x65 : is_reference ? 0x61 : 0x01);
  slice.golomb(0).golomb(intra ? 7 : 5).golomb(0).bits(references_before, 8).bits(1, 1).bits(bottom, 1);
  if (idr) slice.golomb(frame % 7);
  slice.bits(0, (intra ? 0 : 2) + (idr ? 2 : is_reference ? 1 : 0)).golomb(0).golomb(1);
  if (intra) {
    for (int block = 0; block < macroblocks_per_field; ++block)
      write_raw_macroblock(slice, 25, frame + block + bottom);
  } else {
    const int skipped = frame % (macroblocks_per_field - 1);
    write_raw_macroblock(slice.golomb(skipped), 30, 2 * frame + bottom);
    slice.golomb(macroblocks_per_field - skipped - 1);
  }
  return slice.finish();
}

}  // namespace

std::string field_coded_h264(int frames, int group_frames) {
  std::string stream = sequence_parameter_set() + picture_parameter_set(0);
  for (int frame = 0; frame < frames; ++frame) {
    const int in_group = frame % group_frames;
    const bool is_reference = in_group % 3 != 2;
    // As from a camcorder, only the first field of a frame that nothing refers to brings a new header.
    if (!is_reference) stream += picture_parameter_set(frame % 5);
    for (const int bottom : {0, 1}) stream += field(frame, in_group - in_group / 3, is_reference, bottom);
  }
  return stream;
}

}  // namespace cuvio::test
