#pragma once

#include <vector>

#include "bitstream/bit_reader.hpp"

namespace cuvio::detail {

/// An open bitstream unit, of which AV1 packets are made.
struct Obu {
  enum Type { sequence_header = 1, temporal_delimiter = 2, frame_header = 3, metadata = 5, frame = 6 };

  int type = 0;
  ByteSpan whole;
  ByteSpan payload;
};

/// The units of a packet, or of a track's extradata, with or without its av1C header.
std::vector<Obu> split_obus(ByteSpan data);

}  // namespace cuvio::detail
