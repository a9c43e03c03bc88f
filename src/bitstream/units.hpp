#pragma once

// The units that packets are made of: NAL units in H.264 and HEVC, start codes in MPEG-1, -2, -4 and VC-1.

#include <cstdint>
#include <vector>

#include "bitstream/bit_reader.hpp"

namespace cuvio::detail {

using ByteVector = std::vector<std::uint8_t>;

inline void append(ByteSpan bytes, ByteVector& out) { out.insert(out.end(), bytes.begin(), bytes.end()); }

/// How units are delimited: by a length field of this many bytes, or with 0 by start codes.
struct Framing {
  int length_bytes = 0;

  /// The units without their delimiters. None is empty. A damaged tail is left out.
  std::vector<ByteSpan> split(ByteSpan data) const;
  /// Whether there is a NAL unit, and no length or header shows damage.
  bool holds_sound_nal_units(ByteSpan data) const;
  void append(ByteSpan unit, ByteVector& out) const;
};

/// What an H.264 or HEVC track's extradata holds: an avcC or hvcC record, or units with start codes.
struct NalConfiguration {
  Framing framing;
  std::vector<ByteSpan> units;
};

enum class NalCodec { h264, hevc };

NalConfiguration read_configuration(NalCodec codec, ByteSpan extradata);

int nal_type(NalCodec codec, ByteSpan unit);

/// False for the units of an HEVC stream's further layers (alpha, a second eye), which are not decoded.
bool in_base_layer(NalCodec codec, ByteSpan unit);

/// Up to `limit` bytes of what follows the unit's header, with emulation prevention undone.
ByteVector nal_payload(NalCodec codec, ByteSpan unit, std::size_t limit = SIZE_MAX);

/// Appends a unit's payload, with emulation prevention.
void append_escaped(ByteSpan payload, ByteVector& out);

struct SeiMessage {
  int type = 0;
  ByteVector payload;
};

/// Empty unless the unit is a (prefix) SEI unit.
std::vector<SeiMessage> sei_messages(NalCodec codec, ByteSpan unit);

/// An SEI unit that holds this one message.
ByteVector sei_unit(NalCodec codec, const SeiMessage& message);

}  // namespace cuvio::detail
